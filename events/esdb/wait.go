package esdb

import (
	"context"
	"time"

	"sitehub/events"
)

// steady is how long a subscription must last for its end not to count as a failure to subscribe.
const steady = 100 * time.Millisecond

// Wait implements events.Store. Each subscription goes on from the last
// checkpoint of the one before, whether that was dropped or had had its turn.
func (s *Store) Wait(ctx context.Context, query events.Query) error {
	f := newFilter(query.Categories)
	for found := false; !found; {
		err := s.pool.hold(ctx, func(ctx context.Context, db *link) (err error) {
			found, err = s.watch(ctx, db, f, query.After)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// watch reports whether f selected an event within one turn.
func (s *Store) watch(ctx context.Context, db *link, f filter, after events.Position) (found bool, err error) {
	subscription, err := f.subscribe(ctx, db, s.gaps.end(f, after))
	if err != nil {
		return false, err
	}
	defer subscription.Close()
	start := time.Now()
	defer time.AfterFunc(turn, func() { _ = subscription.Close() }).Stop()
	for {
		step, err := f.next(subscription)
		switch {
		case err != nil && (ctx.Err() != nil || time.Since(start) > steady):
			return false, nil // if the client is at fault, the next turn will find that out
		case err != nil:
			return false, err
		case step.selected != nil:
			return true, nil
		}
		s.gaps.extend(f, after, step.reached)
	}
}
