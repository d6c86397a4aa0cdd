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
	// nearBytes is how much of the log one plain read may search. Positions are offsets in its files.
	nearBytes = 4 << 20
)

// Read implements events.Store. query.After must be 0 or the position of an event.
func (s *Store) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	f := newFilter(query.Categories)
	return paging.Read(query, func(page *paging.Page, span paging.Span) error {
		if query.Backward {
			return s.fillBackward(ctx, page, f, span)
		}
		for done := false; !done; {
			err := s.pool.do(ctx, func(ctx context.Context, db *link) (err error) {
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
func endOfLog(ctx context.Context, db *link) (end client.Position, err error) {
	for record, err := range records(db.ReadAll(ctx, client.ReadAllOptions{From: client.End{}, Direction: client.Backwards}, 1)) {
		if err != nil {
			return end, err
		}
		end = record.Position
	}
	return end, nil
}

// search adds to page for one turn, and reports whether it filled the page or reached
// the end of the log. It fixes the end first, because the server may pause inside an append.
func (s *Store) search(ctx context.Context, db *link, page *paging.Page, f filter, after events.Position) (done bool, err error) {
	if len(page.Events) > 0 {
		after = page.Events[len(page.Events)-1].Position
	}
	from := s.gaps.end(f, after)
	end, err := endOfLog(ctx, db)
	if err != nil || !before(from, end) {
		return true, err
	}
	if end.Commit-from.Commit <= nearBytes {
		return true, s.searchNear(ctx, db, page, f, stretch{after, from, end})
	}
	return s.searchFar(ctx, db, page, f, stretch{after, from, end})
}

// A stretch is the part of the log to search: past from, up to and including end.
type stretch struct {
	after     events.Position // of the last event that the reader has; none lies between it and from
	from, end client.Position
}

// searchNear is the common case, as when a node catches up for a request. It costs the server one filtered read.
func (s *Store) searchNear(ctx context.Context, db *link, page *paging.Page, f filter, part stretch) error {
	after := part.after
	for record, err := range db.readFiltered(ctx, part.from, f.categories) {
		if err != nil {
			return err
		}
		if before(part.end, record.Position) {
			break
		}
		if !before(part.from, record.Position) || !f.selects(record.StreamID) {
			continue
		}
		if err := add(page, record); err != nil || page.More {
			return err
		}
		after = events.Position(record.Position.Prepare)
	}
	s.gaps.extend(f, after, part.end)
	return nil
}

// searchFar subscribes. A read is silent while it finds nothing, so a long one would time out and have to
// start over; a subscription says how far it has come.
func (s *Store) searchFar(ctx context.Context, db *link, page *paging.Page, f filter, part stretch) (done bool, _ error) {
	after, end := part.after, part.end
	subscription, err := f.subscribe(ctx, db, part.from)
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

// fillBackward filters here, so that a long search always knows how far it has come. It stops as soon
// as it has something, because those who read backward seldom want it all.
func (s *Store) fillBackward(ctx context.Context, page *paging.Page, f filter, span paging.Span) error {
	floor, reached := s.gaps.end(f, span.After), place(span.Before)
	more := true
	for more && len(page.Events) == 0 {
		err := s.pool.do(ctx, func(ctx context.Context, db *link) error {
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
