// Package index finds events by what they are about, without reading the rest of the log.
//
// The log is indexed behind its writer, a Block of events at a time, so an append costs no more than it did and
// need not know of the index. What lies past the last block is scanned. An entry is only a hint: it may point to
// an event that has been deleted or that shares a hash, so whoever searches must still test each event.
package index

import (
	"context"
	"errors"
	"iter"

	"sitehub/events"
)

// A Reader is a store, or anything else that has a log's events.
type Reader interface {
	Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error]
}

// A Store is an events.Store that keeps blocks. They follow one another from position 0, with no gap or overlap.
// Its Read honours Before in both directions.
type Store interface {
	Reader

	// ReadAt yields the events that are at some positions, oldest first unless backward.
	ReadAt(ctx context.Context, positions []events.Position, backward bool) iter.Seq2[events.Event, error]

	// Extent says how far the index has come. It is zero for a log whose index is absent, or closed to this reader.
	Extent(ctx context.Context) (Extent, error)

	// Blocks returns the first of the blocks that query selects, all as of one moment.
	Blocks(ctx context.Context, query BlockQuery) ([]Block, error)

	// PutBlock stores a block in place of those within its span. It does nothing if that would leave a gap or an
	// overlap, or if the log no longer has the event last, as after a failover.
	PutBlock(ctx context.Context, block Block, last events.Event) error
}

// Extent is the positions at which the index and the log end.
type Extent struct{ Indexed, Newest events.Position }

// BlockQuery selects the blocks that overlap both a span of positions, whose ends it leaves out, and one of time.
type BlockQuery struct {
	After, Before events.Position
	Since, Until  int64 // Unix microseconds
	Shards        []int // the ones to read
	Backward      bool
	Limit         int
}

// TermsOf appends an event's terms to a list. The stored blocks depend on it, so an event must never gain a term.
type TermsOf func(terms []Term, event *events.Event) []Term

// ErrDamaged marks a block that cannot be read.
var ErrDamaged = errors.New("the search index is damaged")
