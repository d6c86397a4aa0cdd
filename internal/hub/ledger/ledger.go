// Package ledger keeps a node's projections in step with the event log, and is
// the way that the node changes them.
package ledger

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// Ledger is the live state and the log behind it.
type Ledger struct {
	Store events.Store
	Log   *events.Log

	confirmed atomic.Int64 // how many directory and credentials events are known to be durable
	// deciding has a lock for each category. Changes to one stream take turns, so
	// that they never conflict on this node, and none waits for another stream's I/O.
	deciding map[string]*sync.Mutex

	mu          sync.RWMutex // guards this group; never held while taking another lock
	state       *projections.State
	changed     chan struct{}
	advanced    chan struct{}
	applied     int // how many events, since the start
	lastApplied events.Header

	nextEnd    atomic.Pointer[time.Time] // the state's, for readers who hold no lock yet; nil if it has none
	endsLogged int                       // the state's EndsPassed, as of the last LogEnds

	snapshotPath string
	saved        int // applied, as of the last snapshot

	tools        toolCache
	vocabularies vocabularyCache
	uses         *usesState
	follower
}

// Open folds the store's events into a state.
func Open(ctx context.Context, store events.Store) (*Ledger, error) { return OpenFrom(ctx, store, "") }

// OpenFrom is Open with a head start from the file that SaveSnapshot keeps.
func OpenFrom(ctx context.Context, store events.Store, snapshotPath string) (*Ledger, error) {
	l := &Ledger{
		Store: store, deciding: map[string]*sync.Mutex{}, snapshotPath: snapshotPath,
		changed: make(chan struct{}), advanced: make(chan struct{}),
		tools: toolCache{byRole: map[*projections.Role]*Tools{}},
		uses:  newUsesState(),
	}
	for _, category := range projections.Categories {
		l.deciding[category] = new(sync.Mutex)
	}
	if err := l.fold(ctx); err != nil {
		return nil, fmt.Errorf("reading the event log: %w", err)
	}
	l.passTimeLocked()
	l.Log = events.NewLog(store)
	l.startFollowing()
	return l, nil
}

// fold holds the log, or it could see a tunnel open and then find its closing pruned.
func (l *Ledger) fold(ctx context.Context) error {
	release, err := events.Hold(ctx, l.Store)
	if err != nil {
		return err
	}
	defer release()
	if l.state, err = restore(ctx, l.Store, l.snapshotPath); err != nil {
		return err
	}
	for event, err := range l.unseen(ctx) {
		if err != nil {
			return err
		}
		l.count(&event)
		if err := applyAlone(ctx, l.Store, l.state, &event); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) unseen(ctx context.Context) iter.Seq2[events.Event, error] {
	return l.Store.Read(ctx, events.Query{After: l.state.Position, Categories: projections.Categories})
}

func (l *Ledger) count(event *events.Event) {
	l.applied++
	l.lastApplied = event.Header
}

// Close stops the writer. The store stays open.
func (l *Ledger) Close() {
	l.Log.Close()
	l.stopFollowing()
}

// View runs read with the state held still. read must not block, and must copy
// any Site, Role or Token that it wants to keep.
func (l *Ledger) View(read func(*projections.State)) {
	l.passTime()
	l.mu.RLock()
	defer l.mu.RUnlock()
	read(l.state)
}

// Get is View for one result.
func Get[T any](l *Ledger, read func(*projections.State) T) (result T) {
	l.View(func(s *projections.State) { result = read(s) })
	return result
}

// Get2 is View for two results.
func Get2[A, B any](l *Ledger, read func(*projections.State) (A, B)) (a A, b B) {
	l.View(func(s *projections.State) { a, b = read(s) })
	return a, b
}

// Changed returns a channel that closes at the next change to the directory,
// the credentials, the nodes, the webhooks or anyone's tools. Take it before reading the state.
func (l *Ledger) Changed() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.changed
}

// Applied returns a channel that closes at the next event of the state, of
// whatever kind: those of jobs and tunnels too. Take it before reading the state.
func (l *Ledger) Applied() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.advanced
}

// Story folds the stream of one call. Its Revision is 0 if there is none.
func (l *Ledger) Story(ctx context.Context, callID string) (projections.Story, error) {
	var story projections.Story
	for event, err := range l.Store.ReadStream(ctx, events.CallStream(callID), 0) {
		if err == nil {
			err = story.Apply(&event)
		}
		if err != nil {
			return story, err
		}
	}
	return story, nil
}
