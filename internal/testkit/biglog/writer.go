package biglog

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
)

const eventsToACommit = 2000

// A writer chains and seals as an events.Log does, but by a clock of its own.
type writer struct {
	t     testing.TB
	store events.Store
	keys  *keyring.Ring
	now   time.Time
	step  time.Duration // from one event to the next

	heads   map[string]head
	sealed  events.Sealed // what the next seal will say
	waiting [][]events.Event
}

type head struct {
	revision int64
	hash     events.Hash
}

func newWriter(t testing.TB, store events.Store, keys *keyring.Ring, first time.Time, step time.Duration) *writer {
	return &writer{t: t, store: store, keys: keys, now: first, step: step, heads: map[string]head{}}
}

func (w *writer) count() int { return int(w.sealed.Count) }

func (w *writer) add(stream string, by events.Cause, body events.Body) {
	event := events.Encode(by, body)
	event.Stream, event.ID, event.Time = stream, uuid.NewString(), w.now
	event.Revision, event.Previous = w.heads[stream].revision+1, w.heads[stream].hash
	event.Salt = make([]byte, events.SaltSize)
	rand.Read(event.Salt)
	event.BodyHash = event.HashBody()

	hash := event.Hash()
	w.heads[stream] = head{event.Revision, hash}
	w.sealed.Add(hash)
	w.sealed.Stream, w.sealed.Revision = stream, event.Revision
	w.now = w.now.Add(w.step)
	w.waiting = append(w.waiting, []events.Event{event})
	if len(w.waiting) == eventsToACommit {
		w.flush()
	}
}

func (w *writer) seal() {
	current := w.keys.Current()
	unsigned := checkpoint.Checkpoint{Hub: w.keys.HubID, Count: w.sealed.Count, Root: tlog.Hash(w.sealed.Root()), Time: w.now}
	var err error
	w.sealed.Checkpoint, err = unsigned.Sign(current.Number, current.Seal)
	must(w.t, err)
	w.add(events.Seals, events.ByHub(run), w.sealed)
}

func (w *writer) flush() {
	must(w.t, errors.Join(w.store.Append(w.t.Context(), w.waiting...)...))
	w.waiting = nil
}
