package ledger

import (
	"context"
	"maps"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// A token's last use is no event of the state. Each node saves a token's first use in each hour, in batches,
// to a passing stream of the month, and reads those streams only when someone lists the tokens.
const (
	// SaveUsesInterval is how often a node should call SaveUses.
	SaveUsesInterval = time.Second

	usesKeptMonths = 12
	usesLife       = (usesKeptMonths + 1) * 31 * 24 * time.Hour
	maxUsesInBatch = 5000
)

// Uses are the times at which tokens were used, by their ids.
type Uses map[string]time.Time

func (u Uses) merge(others Uses) {
	for token, at := range others {
		if at.After(u[token]) {
			u[token] = at
		}
	}
}

type usesState struct {
	mu      sync.Mutex
	own     Uses // on this node
	unsaved Uses

	reading sync.Mutex // guards this group, and is held while the store is read
	saved   Uses
	read    map[string]int64 // the revision that each stream has been read to
}

func newUsesState() *usesState {
	return &usesState{own: Uses{}, unsaved: Uses{}, saved: Uses{}, read: map[string]int64{}}
}

func usesStream(now time.Time, monthsAgo int) string {
	year, month, _ := now.UTC().Date()
	return events.PassingStream("uses-" + time.Date(year, month-time.Month(monthsAgo), 1, 0, 0, 0, 0, time.UTC).Format("200601"))
}

// NoteUse notes that a token has let a request in. It does no I/O.
func (l *Ledger) NoteUse(tokenID string) {
	now := time.Now().UTC().Truncate(time.Second)
	l.uses.mu.Lock()
	defer l.uses.mu.Unlock()
	if l.uses.own[tokenID].Before(now.Truncate(time.Hour)) {
		l.uses.unsaved[tokenID] = now
	}
	l.uses.own[tokenID] = now
}

// SaveUses makes a batch of this node's notes known to the others. After a failure it keeps them for the next call.
func (l *Ledger) SaveUses() error {
	batch := l.uses.takeBatch()
	if len(batch) == 0 {
		return nil
	}
	err := l.Log.Append(usesStream(time.Now(), 0), events.AnyRevision, events.Passing("TokensUsed", rawjson.Encode(batch), usesLife))
	if err != nil {
		l.uses.mu.Lock()
		defer l.uses.mu.Unlock()
		l.uses.unsaved.merge(batch)
	}
	return err
}

func (u *usesState) takeBatch() Uses {
	u.mu.Lock()
	defer u.mu.Unlock()
	batch := Uses{}
	for token, at := range u.unsaved {
		if len(batch) == maxUsesInBatch {
			break
		}
		batch[token] = at
		delete(u.unsaved, token)
	}
	return batch
}

// LastUses returns the last use of each token that has had one in the past year. One on another node may be up to an hour behind.
func (l *Ledger) LastUses(ctx context.Context) (Uses, error) {
	l.uses.reading.Lock()
	defer l.uses.reading.Unlock()
	now := time.Now()
	for monthsAgo := range usesKeptMonths + 1 {
		if err := l.readUsesLocked(ctx, usesStream(now, monthsAgo)); err != nil {
			return nil, err
		}
	}
	last := maps.Clone(l.uses.saved)
	l.uses.mu.Lock()
	last.merge(l.uses.own)
	l.uses.mu.Unlock()
	return last, nil
}

func (l *Ledger) readUsesLocked(ctx context.Context, stream string) error {
	for event, err := range l.Store.ReadStream(ctx, stream, l.uses.read[stream]) {
		if err != nil {
			return err
		}
		batch, err := rawjson.Decode[Uses](event.Body)
		if err != nil {
			return err
		}
		l.uses.saved.merge(batch)
		l.uses.read[stream] = event.Revision
	}
	return nil
}
