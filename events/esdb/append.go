package esdb

import (
	"context"
	"errors"
	"sync"
	"time"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events"
	"sitehub/events/internal/outage"
)

// maxLanes is how many streams of a group are written at once. It leaves part of maxCalls to reads.
const maxLanes = 32

// Append implements events.Store. The database takes one stream to a call, so a
// group's streams are written concurrently, and only each stream's own appends
// keep their order. A caller that needs an order across streams makes separate calls.
func (s *Store) Append(ctx context.Context, appends ...[]events.Event) []error {
	results := make([]error, len(appends))
	byStream := map[string][]int{}
	for i, batch := range appends {
		byStream[batch[0].Stream] = append(byStream[batch[0].Stream], i)
	}
	streams := make(chan []int, len(byStream))
	for _, numbers := range byStream {
		streams <- numbers
	}
	close(streams)

	var lanes sync.WaitGroup
	for range min(len(byStream), maxLanes) {
		lanes.Go(func() {
			var err error
			for numbers := range streams {
				for _, i := range numbers {
					if !errors.Is(err, outage.ErrUnreachable) { // else the rest would only wait to fail too
						err = s.append(ctx, appends[i])
					}
					results[i] = err
				}
			}
		})
	}
	lanes.Wait()
	return results
}

// append is safe to repeat: the server acknowledges events whose ids it already has at the expected revision.
func (s *Store) append(ctx context.Context, batch []events.Event) (err error) {
	first := &batch[0]
	if first.Revision < 1 {
		return events.ErrConflict
	}
	records := make([]client.EventData, len(batch))
	for i := range batch {
		if records[i], err = encode(&batch[i]); err != nil {
			return err
		}
	}
	options := client.AppendToStreamOptions{ExpectedRevision: client.NoStream{}}
	if first.Revision > 1 {
		options.ExpectedRevision = client.Revision(uint64(first.Revision - 2))
	} else if passing(first.Stream) {
		if err := s.limitAge(ctx, first.Stream, first.Life); err != nil {
			return err
		}
	}
	err = s.pool.do(ctx, func(ctx context.Context, db *link) error {
		_, err := db.AppendToStream(ctx, first.Stream, options, records...)
		return err
	})
	if hasCode(err, client.ErrorCodeWrongExpectedVersion) {
		return events.ErrConflict
	}
	return err
}

// limitAge comes before a passing stream's first event, so that no crash can leave one that never expires.
func (s *Store) limitAge(ctx context.Context, stream string, life time.Duration) error {
	var limits client.StreamMetadata
	limits.SetMaxAge(max(life, 0).Truncate(time.Second) + time.Second)
	err := s.pool.do(ctx, func(ctx context.Context, db *link) error {
		_, err := db.SetStreamMetadata(ctx, stream, client.AppendToStreamOptions{ExpectedRevision: client.NoStream{}}, limits)
		return err
	})
	if hasCode(err, client.ErrorCodeWrongExpectedVersion) {
		return nil // an earlier attempt or another node has set it
	}
	return err
}
