package esdb

import (
	"context"
	"iter"
	"time"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
	"sitehub/events/internal/outage"
	"sitehub/events/internal/paging"
)

const (
	// turn is how long one subscription is used. A long search or wait takes many
	// turns, so that the timeout of each still finds a server that has gone silent.
	turn = outage.AttemptTimeout / 2
	// backwardRecords is how many records one backward read looks at.
	backwardRecords = 512
)

// Read implements events.Store. query.After must be 0 or the position of an event.
func (s *Store) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	f := newFilter(query.Categories)
	return paging.Read(query, func(page *paging.Page, span paging.Span) error {
		if query.Backward {
			return s.fillBackward(ctx, page, f, span)
		}
		for done := false; !done; {
			err := s.pool.do(ctx, func(ctx context.Context, db *client.Client) (err error) {
				done, err = s.search(ctx, db, page, f, span.After)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// endOfLog is always the end of an append, because the server shows each one all at once.
func endOfLog(ctx context.Context, db *client.Client) (end client.Position, err error) {
	for record, err := range records(db.ReadAll(ctx, client.ReadAllOptions{From: client.End{}, Direction: client.Backwards}, 1)) {
		if err != nil {
			return end, err
		}
		end = record.Position
	}
	return end, nil
}

// search adds to page for one turn, and reports whether it filled the page or
// reached the end of the log. It subscribes because only a subscription is filtered
// by the server, and fixes the end first because one may pause inside an append.
func (s *Store) search(ctx context.Context, db *client.Client, page *paging.Page, f filter, after events.Position) (done bool, err error) {
	if len(page.Events) > 0 {
		after = page.Events[len(page.Events)-1].Position
	}
	from := s.gaps.end(f, after)
	end, err := endOfLog(ctx, db)
	if err != nil || !before(from, end) {
		return true, err
	}
	subscription, err := f.subscribe(ctx, db, from)
	if err != nil {
		return false, err
	}
	defer subscription.Close()
	for start := time.Now(); time.Since(start) < turn; {
		step, err := f.next(subscription)
		switch {
		case err != nil:
			return false, err
		case step.caughtUp || before(end, step.reached):
			s.gaps.extend(f, after, end)
			return true, nil
		case step.selected != nil:
			if err := add(page, step.selected); err != nil {
				return false, err
			}
			after = events.Position(step.reached.Prepare)
		default:
			s.gaps.extend(f, after, step.reached)
		}
		if page.More || step.reached == end {
			return true, nil
		}
	}
	return false, nil
}

// fillBackward filters here, since subscriptions only go forward. It stops as soon
// as it has something, because those who read backward seldom want it all.
func (s *Store) fillBackward(ctx context.Context, page *paging.Page, f filter, span paging.Span) error {
	floor, reached := s.gaps.end(f, span.After), place(span.Before)
	more := true
	for more && len(page.Events) == 0 {
		err := s.pool.do(ctx, func(ctx context.Context, db *client.Client) error {
			options := client.ReadAllOptions{From: reached, Direction: client.Backwards}
			if reached == place(paging.End) {
				options.From = client.End{}
			}
			more = false
			for record, err := range records(db.ReadAll(ctx, options, backwardRecords)) {
				if err != nil {
					return err
				}
				if !before(record.Position, reached) {
					continue
				}
				if more = before(floor, record.Position); more && f.selects(record.StreamID) {
					err = add(page, record)
				}
				if reached = record.Position; err != nil || !more || page.More {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	page.More = more
	return nil
}
