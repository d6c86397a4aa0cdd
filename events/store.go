package events

import (
	"context"
	"errors"
	"iter"
)

// MaxAppendBytes bounds one append, as Size counts it, on every store.
const MaxAppendBytes = 900 << 10

// Errors of an append.
var (
	ErrConflict = errors.New("the stream has changed since it was read")
	ErrTooLarge = errors.New("the events are past the limit of 1 MiB for one append")
)

// Size is an upper bound on the bytes that a store needs for e.
func (e *Event) Size() int { return len(e.Body) + 512 }

// A Store keeps events durably and in one order. Package storetest holds its contract.
type Store interface {
	// Append stores several appends, each stream's in order, and returns an error
	// or nil for each. One append is consecutive events of one stream, stored whole or not
	// at all; unless it starts just past the stream's end it gets ErrConflict.
	// Events are durable once Append returns. After any error but ErrConflict
	// they may or may not have been stored.
	Append(ctx context.Context, appends ...[]Event) []error

	// Read yields the events that query selects, and stops at the end of the
	// log. It never shows part of an append as the end, and no event ever
	// appears before one that it has yielded. It leaves out passing streams.
	Read(ctx context.Context, query Query) iter.Seq2[Event, error]

	// ReadStream yields a stream's events after the given revision, less any that have expired.
	ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[Event, error]

	// Last returns a stream's newest event, or one with revision 0 if it has none.
	Last(ctx context.Context, stream string) (Event, error)

	// Wait returns once query selects at least one event.
	Wait(ctx context.Context, query Query) error

	Close() error
}

// A Confirmer is a Store that may show events before they are durable, as a
// primary does those that failed to reach its standby.
type Confirmer interface {
	// Confirm returns nil once every event that could be read before the call is durable.
	Confirm(ctx context.Context) error
}

// Confirm returns nil once every event that has been read from store is durable.
func Confirm(ctx context.Context, store Store) error {
	if confirmer, ok := store.(Confirmer); ok {
		return confirmer.Confirm(ctx)
	}
	return nil
}

// Query selects events from the whole log.
type Query struct {
	After      Position
	Categories []string // all, if empty
	Backward   bool     // newest first
	Before     Position // with Backward, the position of an event to start below; 0 for the end
	NoBodies   bool     // the store may leave out Salt and Body
	Omissions  bool     // reading all categories forward, also yield what stands for events that are left out
}

// Follow yields the events that query selects, then each new one, until ctx ends.
func Follow(ctx context.Context, store Store, query Query) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			for event, err := range store.Read(ctx, query) {
				if !yield(event, err) || err != nil {
					return
				}
				query.After = event.Position
			}
			if err := store.Wait(ctx, query); err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}
