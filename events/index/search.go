package index

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/events/internal/paging"
)

const (
	// blocksAtOnce and eventsAtOnce keep small what is read in vain for someone who wants only the first few events.
	blocksAtOnce = 64
	eventsAtOnce = 250
)

// Query is an events.Query that can do without the events that lack one of its terms, or lie outside its times.
type Query struct {
	events.Query
	Terms        []Term
	Since, Until time.Time // either may be zero
}

// Search yields the events that query asks for in order, among others. It scans a log that has no index.
//
// Unless Before or Categories rule it out, the log's newest event is among them. So someone who
// searches again after the newest event that they were given never searches the same events twice.
func Search(ctx context.Context, log Reader, query Query) iter.Seq2[events.Event, error] {
	store, indexes := log.(Store)
	if !indexes || len(query.Terms) == 0 && query.Since.IsZero() && query.Until.IsZero() {
		return log.Read(ctx, query.Query)
	}
	return func(yield func(events.Event, error) bool) {
		extent, err := store.Extent(ctx)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		indexed, tail := query, query.Query
		indexed.Before = min(cmp.Or(query.Before, paging.End), extent.Indexed)
		tail.After = max(query.After, max(extent.Indexed, 1)-1)
		parts := []iter.Seq2[events.Event, error]{searchBlocks(ctx, store, indexed), store.Read(ctx, tail)}
		if query.Backward {
			slices.Reverse(parts)
		}
		for _, part := range parts {
			for event, err := range part {
				wanted := err != nil || len(query.Categories) == 0 || slices.Contains(query.Categories, events.Category(event.Stream))
				if wanted && !yield(event, err) || err != nil {
					return
				}
			}
		}
	}
}

// searchBlocks searches the positions between query.After and query.Before, which are all indexed.
func searchBlocks(ctx context.Context, store Store, query Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for left := query.blocks(); left.After+1 < left.Before; {
			blocks, err := store.Blocks(ctx, left)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			reads, err := query.readsOf(ctx, store, blocks, &left)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			for _, read := range reads {
				for event, err := range read {
					if !yield(event, err) || err != nil {
						return
					}
				}
			}
			if len(blocks) < left.Limit {
				return
			}
		}
	}
}

func (q Query) blocks() BlockQuery {
	blocks := BlockQuery{
		After: min(q.After, paging.End), Before: q.Before, Since: math.MinInt64, Until: math.MaxInt64,
		Backward: q.Backward, Limit: blocksAtOnce,
	}
	if !q.Since.IsZero() {
		blocks.Since = q.Since.UnixMicro()
	}
	if !q.Until.IsZero() {
		blocks.Until = q.Until.UnixMicro()
	}
	for _, term := range q.Terms {
		blocks.Shards = append(blocks.Shards, term.shard())
	}
	return blocks
}

// readsOf returns the reads that fetch what some blocks point to, and takes those blocks off what is left to search.
// A block may reach into what has been searched already, if it has replaced others meanwhile.
func (q Query) readsOf(ctx context.Context, store Store, blocks []Block, left *BlockQuery) ([]iter.Seq2[events.Event, error], error) {
	var reads []iter.Seq2[events.Event, error]
	var positions []events.Position
	for i := range blocks {
		block := &blocks[i]
		span := q.Query
		span.After = max(left.After, block.After)
		span.Before = min(left.Before, block.Through+1)
		if q.Backward {
			left.Before = block.After + 1
		} else {
			left.After = block.Through
		}
		if len(q.Terms) == 0 {
			reads = append(reads, store.Read(ctx, span))
			continue
		}
		found, err := block.find(q.Terms)
		if err != nil {
			return nil, err
		}
		found = slices.DeleteFunc(found, func(p events.Position) bool { return p <= span.After || p >= span.Before })
		if q.Backward {
			slices.Reverse(found)
		}
		positions = append(positions, found...)
	}
	for some := range slices.Chunk(positions, eventsAtOnce) {
		reads = append(reads, store.ReadAt(ctx, some, q.Backward))
	}
	return reads, nil
}
