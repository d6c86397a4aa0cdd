package archive

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
)

// Events yields all that the archive holds of a hub, in no order and whether or not its log declares it.
// It goes on after the error of a segment that cannot be read.
func (a *Archive) Events(ctx context.Context, hubID string) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		names, err := a.files.list(ctx)
		if err != nil {
			yield(events.Event{}, fmt.Errorf("the archive %s cannot be reached: %w", a, err))
			return
		}
		for _, name := range names {
			if !strings.HasSuffix(name, declaration.SegmentSuffix) {
				continue
			}
			segment, err := a.Get(ctx, name)
			if err != nil && !yield(events.Event{}, err) {
				return
			}
			if err != nil || segment.Hub != hubID {
				continue
			}
			for _, event := range segment.Events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}
