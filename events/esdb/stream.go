package esdb

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
	"sitehub/events/internal/paging"
)

// ReadStream implements events.Store.
func (s *Store) ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[events.Event, error] {
	return paging.ReadStream(after, func(page *paging.Page, after int64) error {
		// The database counts from 0, so the event after our revision has that number.
		return s.fill(ctx, page, stream, client.ReadStreamOptions{From: client.Revision(uint64(max(after, 0)))}, math.MaxInt32)
	})
}

// Last implements events.Store.
func (s *Store) Last(ctx context.Context, stream string) (events.Event, error) {
	return paging.Only(func(page *paging.Page) error {
		return s.fill(ctx, page, stream, client.ReadStreamOptions{From: client.End{}, Direction: client.Backwards}, 1)
	})
}

func (s *Store) fill(ctx context.Context, page *paging.Page, stream string, options client.ReadStreamOptions, count uint64) error {
	return s.pool.do(ctx, func(ctx context.Context, db *link) error {
		page.Reset()
		for record, err := range records(db.ReadStream(ctx, stream, options, count)) {
			if err == nil {
				err = add(page, record)
			}
			if err != nil || page.More {
				return err
			}
		}
		return nil
	})
}

func add(page *paging.Page, record *client.RecordedEvent) error {
	e, live, err := decode(record)
	if live {
		page.Add(e)
	}
	return err
}

// records yields the answer to a read. A missing stream is an empty one.
func records(read *client.ReadStream, err error) iter.Seq2[*client.RecordedEvent, error] {
	return func(yield func(*client.RecordedEvent, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		defer read.Close()
		for {
			resolved, err := read.Recv()
			switch {
			case errors.Is(err, io.EOF) || noStream(err):
				return
			case err != nil:
				yield(nil, err)
				return
			case !yield(resolved.OriginalEvent(), nil):
				return
			}
		}
	}
}
