package index

import (
	"context"
	"iter"
	"math"

	"sitehub/events"
	"sitehub/events/internal/paging"
)

// Update indexes each whole block of events past the last one. Any number of nodes may do so at once.
func Update(ctx context.Context, store Store, termsOf TermsOf) error {
	for {
		extent, err := store.Extent(ctx)
		if err != nil || extent.Newest < extent.Indexed+BlockEvents {
			return err
		}
		block, last, err := build(ctx, store, termsOf, extent.Indexed, extent.Newest)
		if err != nil || block.Events == 0 {
			return err
		}
		if err := store.PutBlock(ctx, block, last); err != nil {
			return err
		}
	}
}

// build indexes the first BlockEvents events after a position, or as many as there are up to another.
func build(ctx context.Context, log Reader, termsOf TermsOf, after, through events.Position) (_ Block, last events.Event, _ error) {
	block := newBlock(after)
	var terms []Term
	for event, err := range log.Read(ctx, events.Query{After: after, Before: through + 1}) {
		if err != nil {
			return Block{}, last, err
		}
		last = event
		terms = termsOf(terms[:0], &last)
		block.add(&last, terms)
		if block.Events == BlockEvents {
			break
		}
	}
	return block, last, nil
}

// Compact frees the room that deleted events take in the blocks that start before a position.
// It makes one block of each run that now holds no more events than one block may.
func Compact(ctx context.Context, store Store, termsOf TermsOf, before events.Position) error {
	var current run
	for block, err := range blocksBefore(ctx, store, before, nil) {
		if err != nil {
			return err
		}
		left, err := count(ctx, store, block)
		if err != nil {
			return err
		}
		if current.left+left > BlockEvents {
			if err := current.rewrite(ctx, store, termsOf); err != nil {
				return err
			}
			current = run{after: block.After}
		}
		current.through = block.Through
		current.blocks++
		current.indexed += block.Events
		current.left += left
	}
	return current.rewrite(ctx, store, termsOf)
}

// A run is blocks that follow one another.
type run struct {
	after, through events.Position
	blocks         int
	indexed, left  int // events
}

func (r run) rewrite(ctx context.Context, store Store, termsOf TermsOf) error {
	if r.blocks <= 1 && r.indexed == r.left {
		return nil
	}
	block, last, err := build(ctx, store, termsOf, r.after, r.through)
	if err != nil {
		return err
	}
	block.Through = r.through
	return store.PutBlock(ctx, block, last)
}

// count returns how many of a block's events the log still has.
func count(ctx context.Context, log Reader, block Block) (left int, _ error) {
	for _, err := range log.Read(ctx, events.Query{After: block.After, Before: block.Through + 1, NoBodies: true}) {
		if err != nil {
			return 0, err
		}
		left++
	}
	return left, nil
}

// blocksBefore yields the blocks that start before a position, whatever their times.
func blocksBefore(ctx context.Context, store Store, before events.Position, shards []int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		query := BlockQuery{Before: min(before, paging.End), Since: math.MinInt64, Until: math.MaxInt64, Shards: shards, Limit: blocksAtOnce}
		for {
			blocks, err := store.Blocks(ctx, query)
			if err != nil {
				yield(Block{}, err)
				return
			}
			for _, block := range blocks {
				if !yield(block, nil) {
					return
				}
				query.After = block.Through
			}
			if len(blocks) < query.Limit {
				return
			}
		}
	}
}
