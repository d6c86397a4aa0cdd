package audit

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"iter"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

var (
	rootKey, sealKey, siteKey = testKey(1), testKey(2), testKey(3)
	lab                       = events.Ref{ID: "lab-id", Name: "lab"}
)

// A history is a log in memory, the same in every run, with a second between its events.
type history struct {
	log []events.Event
	now time.Time
}

func newHistory() *history {
	h := &history{now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	h.add(events.Directory, events.HubCreated{RootKey: public(rootKey)})
	h.certify(1, sealKey, rootKey)
	h.add(events.Directory, events.SiteJoined{Site: lab, PublicKey: public(siteKey)})
	h.add(events.Credentials, events.TokenRevoked{Token: "withheld-id"})
	return h
}

func (h *history) Read(_ context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for i, event := range h.log {
			event.Position = events.Position(i + 1)
			if selects(query, &event) && !yield(event, nil) {
				return
			}
		}
	}
}

func (h *history) add(stream string, body events.Body) {
	e := events.Encode(events.ByHub("run"), body)
	h.now = h.now.Add(time.Second)
	e.Stream, e.Revision, e.ID, e.Time, e.Salt = stream, 1, fmt.Sprint(len(h.log)), h.now, make([]byte, events.SaltSize)
	for _, before := range h.log {
		if before.Stream == stream {
			e.Revision, e.Previous = before.Revision+1, before.Hash()
		}
	}
	e.BodyHash = e.HashBody()
	h.log = append(h.log, e)
}

func (h *history) certify(number int, key, root ed25519.PrivateKey) {
	h.add(events.Directory, events.KeysCertified{Number: number, Certificate: must(statement.Certificate{Number: number, Seal: public(key)}.Sign(root))})
}

func (h *history) head() checkpoint.Checkpoint {
	var tree events.Tree
	for _, event := range h.log {
		tree.Add(event.Hash())
	}
	return checkpoint.Checkpoint{Hub: statement.HubID(public(rootKey)), Count: tree.Count, Root: tlog.Hash(tree.Root()), Time: h.now}
}

func (h *history) sealWith(number int, key ed25519.PrivateKey) string {
	signed := must(h.head().Sign(number, key))
	h.add(events.Seals, events.Sealed{Checkpoint: signed, Tree: events.Tree{Count: int64(len(h.log))}})
	return signed
}

func (h *history) seal() string { return h.sealWith(1, sealKey) }

// restore cuts the log to its first events, and declares that.
func (h *history) restore(kept int) {
	h.log, h.now = h.log[:kept:kept], h.now.Add(time.Hour)
	h.add(events.Directory, events.HubRestored{Declaration: must(h.head().Declare(1, sealKey))})
}

func (h *history) settle(call string, logged string, receipt statement.Receipt, key ed25519.PrivateKey) {
	h.add(events.CallStream(call), events.CallSettled{Call: events.Call{ID: call, Site: lab}, Fate: logged, Receipt: must(receipt.Sign(key))})
}

func (h *history) verify(t testing.TB, kept ...string) (Verdict, error) {
	return Verify(t.Context(), h, Trust{Root: public(rootKey), Checkpoints: kept})
}

func (h *history) bundle(t testing.TB) []byte {
	var out bytes.Buffer
	must(Export(t.Context(), h, &out))
	return out.Bytes()
}
