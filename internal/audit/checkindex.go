package audit

import (
	"context"
	"errors"

	"sitehub/events"
	"sitehub/events/index"
)

// CheckIndex checks that no search of a store can miss an event, and returns how many its index holds.
// No hash covers the index, so this is all that vouches for it.
func CheckIndex(ctx context.Context, store events.Store) (indexed int64, err error) {
	withIndex, ok := store.(index.Store)
	if !ok {
		return 0, nil
	}
	indexed, err = index.Check(ctx, withIndex, termsOf)
	if _, hidden := errors.AsType[*index.HiddenError](err); hidden || errors.Is(err, index.ErrDamaged) {
		return indexed, findingf("%v; empty the table index_blocks, and the hub will index the log again", err)
	}
	return indexed, err
}
