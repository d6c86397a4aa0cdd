package ledger

import (
	"context"
	"fmt"

	"sitehub/events"
	"sitehub/projections"
)

// maxSkipped is how many events are read and passed over before it pays to start a new read.
const maxSkipped = 256

// shelvedFor reads the events of the catalog that the state has let go of and
// that next needs, in the order in which to give them back. Only the goroutine
// that applies events may call it. Nothing else changes the catalog, and so it needs no lock.
func shelvedFor(ctx context.Context, store events.Store, state *projections.State, next *events.Event) ([]events.Event, error) {
	direct, err := readCatalog(ctx, store, state.Shelved(next))
	if err != nil {
		return nil, err
	}
	var needed []events.Event
	for i := range direct {
		definitions, err := readCatalog(ctx, store, state.Shelved(&direct[i]))
		if err != nil {
			return nil, err
		}
		needed = append(needed, definitions...)
	}
	return append(needed, direct...), nil
}

// readCatalog returns the events at revisions, which are in order.
func readCatalog(ctx context.Context, store events.Store, revisions []int64) ([]events.Event, error) {
	var found []events.Event
	for len(revisions) > 0 {
		wanted := len(revisions)
		for event, err := range store.ReadStream(ctx, events.Catalog, revisions[0]-1) {
			if err != nil {
				return nil, err
			}
			if event.Revision == revisions[0] {
				found = append(found, event)
				revisions = revisions[1:]
			}
			if len(revisions) == 0 || revisions[0]-event.Revision > maxSkipped {
				break
			}
		}
		if len(revisions) == wanted {
			return nil, fmt.Errorf("the catalog stream has lost its revision %d", revisions[0])
		}
	}
	return found, nil
}

func unshelve(state *projections.State, shelved []events.Event) error {
	for i := range shelved {
		if err := state.Unshelve(&shelved[i]); err != nil {
			return err
		}
	}
	return nil
}

// applyAlone is for start-up, when nothing else reads the state.
func applyAlone(ctx context.Context, store events.Store, state *projections.State, event *events.Event) error {
	shelved, err := shelvedFor(ctx, store, state, event)
	if err != nil {
		return err
	}
	if err := unshelve(state, shelved); err != nil {
		return err
	}
	if err := state.Apply(event); err != nil {
		return err
	}
	state.Shelve(event.Time)
	return nil
}
