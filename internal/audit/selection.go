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
func CheckSelection(ctx context.Context, store Source, verified Verdict) error {
	reached := map[string]int64{}
	for event, err := range store.Read(ctx, events.Query{Categories: selectable, NoBodies: true}) {
		if err != nil {
			return err
		}
		if event.Revision == reached[event.Stream]+1 {
			reached[event.Stream]++
		}
	}
	for _, stream := range slices.Sorted(maps.Keys(verified.selectable)) {
		if slices.Contains(selectable, events.Category(stream)) && reached[stream] < verified.selectable[stream].revision {
			return findingf("stream %s, revision %d: the store has it but hides it from the hub and from replay: its category has been changed", stream, reached[stream]+1)
		}
	}
	return nil
}
