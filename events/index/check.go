package index

import (
	"context"
	"fmt"
	"math"

	"sitehub/events"
	"sitehub/events/internal/paging"
)

// A HiddenError names an event that some search for it would miss.
type HiddenError struct{ events.Header }

func (e *HiddenError) Error() string {
	return fmt.Sprintf("stream %s, revision %d: the store has it, but its search index hides it", e.Stream, e.Revision)
}

// Check returns how many events are indexed, once it has found each of them under all its terms and its time.
// A fault of the index is a *HiddenError or wraps ErrDamaged. An entry too many is none: it hides nothing.
func Check(ctx context.Context, store Store, termsOf TermsOf) (checked int64, _ error) {
	extent, err := store.Extent(ctx)
	if err != nil {
		return 0, err
	}
	if extent.Indexed > extent.Newest {
		return 0, fmt.Errorf("%w: it goes past the log's end, so it would hide the next events", ErrDamaged)
	}
	for after := events.Position(0); after < extent.Indexed; {
		block, err := blockAfter(ctx, store, after)
		if err != nil {
			return checked, err
		}
		count, err := checkBlock(ctx, store, termsOf, block, after)
		checked += count
		if err != nil {
			return checked, err
		}
		after = block.Through
	}
	return checked, nil
}

// blockAfter returns the whole of the one block that covers the position after another.
func blockAfter(ctx context.Context, store Store, after events.Position) (*Block, error) {
	query := BlockQuery{After: after, Before: paging.End, Since: math.MinInt64, Until: math.MaxInt64, Limit: 2}
	for shard := range Shards {
		query.Shards = append(query.Shards, shard)
	}
	blocks, err := store.Blocks(ctx, query)
	switch {
	case err != nil:
		return nil, err
	case len(blocks) == 0 || blocks[0].After > after:
		return nil, fmt.Errorf("%w: no block covers position %d", ErrDamaged, after+1)
	case len(blocks) == 2 && blocks[1].After < blocks[0].Through:
		return nil, fmt.Errorf("%w: two blocks cover position %d", ErrDamaged, blocks[0].Through)
	}
	return &blocks[0], nil
}

type entry struct {
	shard    int
	key      uint32
	position events.Position
}

// checkBlock checks a block's events after a position.
func checkBlock(ctx context.Context, log Reader, termsOf TermsOf, block *Block, after events.Position) (checked int64, _ error) {
	entries := make(map[entry]bool, 8*BlockEvents)
	for shard := range Shards {
		err := block.walk(shard, func(key uint32, position events.Position) { entries[entry{shard, key, position}] = true })
		if err != nil {
			return 0, err
		}
	}
	var terms []Term
	for event, err := range log.Read(ctx, events.Query{After: after, Before: block.Through + 1}) {
		if err != nil {
			return checked, err
		}
		terms = termsOf(terms[:0], &event)
		found := block.Earliest <= event.Time.UnixMicro() && event.Time.UnixMicro() <= block.Latest
		for _, term := range terms {
			found = found && entries[entry{term.shard(), term.key(), event.Position}]
		}
		if !found {
			return checked, &HiddenError{event.Header}
		}
		checked++
	}
	return checked, nil
}
