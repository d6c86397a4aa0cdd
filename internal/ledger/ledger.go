// Package ledger keeps a node's projections in step with the event log, and is
// the way that the node changes them.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// Ledger is the live state and the log behind it.
type Ledger struct {
	Store events.Store
	Log   *events.Log

	deciding sync.Mutex // one change at a time, so that changes on this node never conflict
	catching sync.Mutex // one CatchUp at a time

	mu      sync.RWMutex // guards state and changed; never held while taking the others
	state   *projections.State
	changed chan struct{}

	tools toolCache
	stale staleness
}

// Open folds the store's events into a state.
func Open(ctx context.Context, store events.Store) (*Ledger, error) {
	state := projections.NewState()
	for event, err := range store.Read(ctx, events.Query{Categories: projections.Categories}) {
		if err == nil {
			err = state.Apply(&event)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the event log: %w", err)
		}
	}
	return &Ledger{Store: store, Log: events.NewLog(store), state: state, changed: make(chan struct{})}, nil
}

// Close stops the writer. The store stays open.
func (l *Ledger) Close() { l.Log.Close() }

// View runs read with the state held still. read must not block, and must copy
// any Site, Role or Token that it wants to keep.
func (l *Ledger) View(read func(*projections.State)) {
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
// the credentials or anyone's tools. Take it before reading the state.
func (l *Ledger) Changed() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.changed
}

const catchUpTimeout = 20 * time.Second

// CatchUp applies the events that the state has not seen. They are read back
// from the store, so the live state is folded exactly as a replay is.
func (l *Ledger) CatchUp() (err error) {
	l.catching.Lock()
	defer l.catching.Unlock()
	defer func() { l.stale.set(err) }()
	ctx, cancel := context.WithTimeout(context.Background(), catchUpTimeout)
	defer cancel()

	var fresh []events.Event
	for event, err := range l.Store.Read(ctx, events.Query{After: l.state.Position, Categories: projections.Categories}) {
		if err != nil {
			return err
		}
		fresh = append(fresh, event)
	}
	if len(fresh) == 0 {
		return nil
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	tools, credentials := l.state.ToolsVersion(), l.state.Revision(events.Credentials)
	for i := range fresh {
		err = errors.Join(err, l.state.Apply(&fresh[i]))
	}
	if tools != l.state.ToolsVersion() || credentials != l.state.Revision(events.Credentials) {
		close(l.changed)
		l.changed = make(chan struct{})
	}
	return err
}

// Ready returns an error while the state may be behind the log, in which case
// it could hold a grant that has been revoked.
func (l *Ledger) Ready() error {
	if l.stale.get() == nil {
		return nil
	}
	return l.CatchUp()
}

type staleness struct {
	mu    sync.Mutex
	cause error
}

func (s *staleness) set(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cause = cause
}

func (s *staleness) get() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cause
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
