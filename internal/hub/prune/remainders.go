package prune

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
)

// remainders are the erased events of a survey, by their hashes. No header covers their bodies.
type remainders map[events.Hash]events.Position

func (r remainders) take(event *events.Event) {
	if event.IsErased() {
		r[event.HashRemainder()] = event.Position
	}
}

// checkDeclared finds a changed body that poses as erased. It leaves signatures to `verify`, since a forged erasure stays in the log.
func (r remainders) checkDeclared(ctx context.Context, store events.Store) error {
	for event, err := range store.Read(ctx, events.Query{Categories: []string{events.Erasures}}) {
		if err != nil {
			return err
		}
		body, _ := event.Decode() // what cannot be read declares nothing
		erasure, _ := body.(events.ArgumentsErased)
		declared, _ := checkpoint.PeekErasure(erasure.Declaration)
		for _, hash := range declared.Remainders {
			delete(r, events.Hash(hash))
		}
	}
	if len(r) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Values(r)))
	return fmt.Errorf("no erasure declares what is left of event %d: %w", first, errDamaged)
}
