// Package journal is a site's durable memory of the calls that may have
// changed something, kept until the hub has logged what became of each.
//
// It says "did not run" only for a tunnel that it has retired. Retiring
// rewrites the file from memory, so any copy of the file that shows a tunnel
// retired also shows every call begun on it: a folder that was replaced or
// rolled back can only make an answer "unknown".
package journal

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"sitehub/internal/wire/statement"
)

const (
	// Capacity is how many calls the hub may leave unlogged before writes are refused.
	Capacity = 10_000
	// maxForDeclining is how many it may hold and still record a refused call.
	maxForDeclining = Capacity / 10
	maxTunnels      = 256
)

// Errors of Begin.
var (
	ErrFull    = errors.New("its journal holds the limit of 10,000 calls that the Hub has not logged")
	ErrRetired = errors.New("the call's tunnel has closed")
)

// Journal is an open journal.
type Journal struct {
	path string

	syncing sync.Mutex // taken before mu; held to sync or replace the file
	synced  int64

	mu      sync.Mutex
	file    *os.File // nil after a failed write, until it has been rewritten
	size    int      // appended since it was last rewritten
	check   uint32   // of its last line
	written int64    // records so far
	id      string
	calls   map[string]*Entry
	tunnels []*tunnel // oldest first
}

// Entry is one call.
type Entry struct {
	Call    string         `json:"call"`
	Nonce   string         `json:"nonce"`
	SentAt  int64          `json:"sentAt"`
	Fate    statement.Fate `json:"fate,omitzero"` // none while it runs
	Outcome string         `json:"outcome,omitzero"`
	Ended   time.Time      `json:"ended,omitzero"`
	Deed    statement.Deed `json:"deed,omitzero"`
}

type tunnel struct {
	Nonce   string `json:"nonce"`
	Retired bool   `json:"retired,omitzero"`
	// Forgotten is the latest SentAt of its calls that are no longer kept.
	// A hub restored from a backup may ask about those again.
	Forgotten int64 `json:"forgotten,omitzero"`
}

// ID names this journal and no other.
func (j *Journal) ID() string { return j.id }

// Begin records a call durably. The tool must not run if it fails.
func (j *Journal) Begin(call, nonce string, sentAt int64, deed statement.Deed) error {
	j.mu.Lock()
	var err error
	if len(j.calls) >= Capacity {
		err = ErrFull
	} else if t := j.tunnel(nonce); t == nil || t.Retired {
		err = ErrRetired
	} else {
		j.record(record{Entry: &Entry{Call: call, Nonce: nonce, SentAt: sentAt, Deed: deed}})
	}
	written := j.written
	j.mu.Unlock()
	if err != nil {
		return err
	}
	if err := j.sync(written); err != nil {
		j.End(call, statement.DidNotRun, "")
		return err
	}
	return nil
}

// End records what became of a call. It does not wait for the disk: an end
// lost in a crash leaves the call unknown, which is not false.
func (j *Journal) End(call string, fate statement.Fate, outcome string) Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry := Entry{Call: call}
	if begun := j.calls[call]; begun != nil {
		entry = *begun
	}
	entry.Fate, entry.Outcome, entry.Ended = fate, outcome, time.Now().UTC()
	j.record(record{Entry: &entry})
	return entry
}

// Decline records a call that was refused before it began, in case its answer is lost.
// It does not wait for the disk, and leaves most of the room to calls that run.
func (j *Journal) Decline(entry Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.calls[entry.Call] == nil && len(j.calls) < maxForDeclining {
		j.record(record{Entry: &entry})
	}
}

// Forget drops an ended call whose receipt the hub has logged.
func (j *Journal) Forget(call string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if entry := j.calls[call]; entry != nil && entry.Fate != "" {
		j.record(record{Forget: call})
	}
}

// Open notes a new tunnel, on which calls may then begin.
func (j *Journal) Open(nonce string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.apply(record{Tunnel: &tunnel{Nonce: nonce}})
}

// Retire notes that no further call will begin on a tunnel.
func (j *Journal) Retire(nonce string) error {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	j.mu.Lock()
	defer j.mu.Unlock()
	if t := j.tunnel(nonce); t != nil {
		t.Retired = true
	}
	return j.rewrite()
}

// Ended returns the calls whose receipts the hub has not logged.
func (j *Journal) Ended() (ended []Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, entry := range j.calls {
		if entry.Fate != "" {
			ended = append(ended, *entry)
		}
	}
	return ended
}

// Inquire returns what became of a call. Its Fate is empty while that is
// still open: the call is running, or could yet arrive.
func (j *Journal) Inquire(call, nonce string, sentAt int64, liveNonce string) Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	if entry := j.calls[call]; entry != nil {
		return *entry
	}
	entry := Entry{Call: call, Fate: statement.Unknown, Ended: time.Now().UTC()}
	switch t := j.tunnel(nonce); {
	case t == nil || sentAt <= t.Forgotten:
	case t.Retired:
		entry.Fate = statement.DidNotRun
	case nonce == liveNonce:
		entry.Fate = ""
	}
	return entry
}

func (j *Journal) tunnel(nonce string) *tunnel {
	for _, t := range slices.Backward(j.tunnels) {
		if t.Nonce == nonce {
			return t
		}
	}
	return nil
}

func (j *Journal) apply(r record) {
	switch {
	case r.Journal != "":
		j.id = r.Journal
	case r.Entry != nil:
		j.calls[r.Entry.Call] = r.Entry
	case r.Tunnel != nil:
		j.tunnels = append(j.tunnels[max(0, len(j.tunnels)+1-maxTunnels):], r.Tunnel)
	case j.calls[r.Forget] != nil:
		entry := j.calls[r.Forget]
		if t := j.tunnel(entry.Nonce); t != nil {
			t.Forgotten = max(t.Forgotten, entry.SentAt)
		}
		delete(j.calls, r.Forget)
	}
}
