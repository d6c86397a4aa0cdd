// Package omitted is what the stores that can be pruned have in common.
package omitted

import (
	"context"
	"iter"
	"slices"

	"sitehub/events"
)

// Read answers a query with Omissions: it looks for one wherever the store's positions skip.
func Read(ctx context.Context, store events.Pruner, query events.Query) iter.Seq2[events.Event, error] {
	query.Omissions = false
	if query.Backward || len(query.Categories) > 0 {
		return store.Read(ctx, query)
	}
	return func(yield func(events.Event, error) bool) {
		release, err := store.Hold(ctx)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		defer release()
		next := int64(query.After) + 1
		atStart := true
		for event, err := range store.Read(ctx, query) {
			var omission *events.Omission
			if err == nil && int64(event.Position) > next {
				omission, err = between(ctx, store, next, int64(event.Position), atStart)
			}
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			if omission != nil && !yield(events.Event{Omitted: omission, Position: events.Position(omission.Last())}, nil) {
				return
			}
			if !yield(event, nil) {
				return
			}
			next = int64(event.Position) + 1
			atStart = false
		}
	}
}

// between returns the omission for the events from first up to end. A read may start in the middle of one.
func between(ctx context.Context, store events.Pruner, first, end int64, atStart bool) (*events.Omission, error) {
	omission, err := store.OmissionAt(ctx, first)
	if err != nil || omission == nil || (omission.First == first || atStart) && omission.Last() < end {
		return omission, err
	}
	// It has grown over events that were read, where a hold has no effect, as on a standby.
	// If those events are still there, it is damaged, which is for a verifier to say.
	for event, err := range store.Read(ctx, events.Query{After: events.Position(max(omission.First, 1) - 1), NoBodies: true}) {
		if err != nil || int64(event.Position) <= omission.Last() {
			return omission, err
		}
		break
	}
	return nil, events.ErrPrunedMeanwhile
}

// Join returns an omission together with its neighbours, which are in order.
func Join(omission events.Omission, neighbours []events.Omission) (events.Omission, error) {
	omission.Hashes = slices.Clone(omission.Hashes)
	for _, neighbour := range neighbours {
		if err := neighbour.Check(); err != nil {
			return omission, err
		}
		if neighbour.First < omission.First {
			omission, neighbour = neighbour, omission
		}
		omission.Join(&neighbour)
	}
	return omission, nil
}

// Pack returns an omission's hashes as they are stored.
func Pack(omission *events.Omission) (hashes []byte) {
	for _, hash := range omission.Hashes {
		hashes = append(hashes, hash[:]...)
	}
	return hashes
}

// Unpack returns the omission in a row.
func Unpack(first, last int64, hashes []byte) events.Omission {
	omission := events.Omission{First: first, Count: last - first + 1}
	for stored := range slices.Chunk(hashes, len(events.Hash{})) {
		var hash events.Hash
		copy(hash[:], stored)
		omission.Hashes = append(omission.Hashes, hash)
	}
	return omission
}
