package audit

import (
	"context"
	"maps"
	"slices"

	"sitehub/events"
	"sitehub/projections"
)

// selectable categories are left to the store to select. A database does that
// by a column that no hash covers, so CheckSelection has to vouch for it.
var selectable = projections.Categories

// CheckSelection checks that a store which has verified also gives all those
// events when it is asked by category, as the hub and StateAt ask.
// The store must have been held since before it was verified.
func CheckSelection(ctx context.Context, store Source, verified Verdict) error {
	reached, given := map[string]int64{}, map[string]int64{}
	for event, err := range store.Read(ctx, events.Query{Categories: selectable, NoBodies: true}) {
		if err != nil {
			return err
		}
		if event.Revision == reached[event.Stream]+1 {
			reached[event.Stream]++
		}
		if event.Revision <= verified.selectable[event.Stream].revision {
			given[event.Stream]++
		}
	}
	for _, stream := range slices.Sorted(maps.Keys(verified.selectable)) {
		const hides = "the store has it but hides it from the hub and from replay: its category has been changed"
		held, last := verified.Pruned.held[stream], verified.selectable[stream].revision
		switch {
		case !slices.Contains(selectable, events.Category(stream)) || given[stream] >= held:
		case held < last: // some of the stream has been pruned
			return findingf("stream %s, one of the %d events that are left of it: %s", stream, held, hides)
		default:
			return findingf("stream %s, revision %d: %s", stream, reached[stream]+1, hides)
		}
	}
	return nil
}
