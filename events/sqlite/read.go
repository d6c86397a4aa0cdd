package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
)

const headerColumns = `stream, revision, id, type, version, time, previous, body_hash`

// Reads go page by page, so a slow reader never holds back the write-ahead log.
const (
	pageRows  = 1000
	pageBytes = 4 << 20
)

// pollInterval is how often Wait looks; another process may be the writer.
const pollInterval = 100 * time.Millisecond

// Read implements events.Store.
func (s *Store) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return s.pages(ctx, func(last *events.Event) (string, []any) { return selectPage(query, last, pageRows) })
}

func selectPage(query events.Query, last *events.Event, rows int) (string, []any) {
	after, before, order := int64(query.After), int64(math.MaxInt64), ""
	if query.Backward {
		order = " DESC"
	}
	if last != nil && query.Backward {
		before = int64(last.Position)
	} else if last != nil {
		after = int64(last.Position)
	}
	where, arguments := `position > ? AND position < ?`, []any{after, before}
	if len(query.Categories) > 0 {
		where += ` AND category IN (?` + strings.Repeat(`, ?`, len(query.Categories)-1) + `)`
		for _, category := range query.Categories {
			arguments = append(arguments, category)
		}
	}
	return selectFrom(query.NoBodies) + where + ` ORDER BY position` + order + ` LIMIT ` + strconv.Itoa(rows), arguments
}

func selectFrom(noBodies bool) string {
	if noBodies {
		return `SELECT position, ` + headerColumns + `, NULL, NULL FROM events WHERE `
	}
	return `SELECT position, ` + headerColumns + `, salt, body FROM events WHERE `
}

func selectStream(stream string) string {
	if events.Category(stream) != events.PassingCategory {
		return selectFrom(false)
	}
	return `SELECT 0, ` + headerColumns + `, salt, body FROM passing WHERE expires > unixepoch('subsec') * 1000 AND `
}

// ReadStream implements events.Store.
func (s *Store) ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[events.Event, error] {
	return s.pages(ctx, func(last *events.Event) (string, []any) {
		from := after
		if last != nil {
			from = last.Revision
		}
		return selectStream(stream) + `stream = ? AND revision > ? ORDER BY revision LIMIT ` + strconv.Itoa(pageRows), []any{stream, from}
	})
}

// Last implements events.Store.
func (s *Store) Last(ctx context.Context, stream string) (events.Event, error) {
	page, _, err := s.page(ctx, nil, selectStream(stream)+`stream = ? ORDER BY revision DESC LIMIT 1`, []any{stream})
	if err != nil || len(page) == 0 {
		return events.Event{}, err
	}
	return page[0], nil
}

// Wait implements events.Store.
func (s *Store) Wait(ctx context.Context, query events.Query) error {
	query.NoBodies = true
	text, arguments := selectPage(query, nil, 1)
	for {
		if page, _, err := s.page(ctx, nil, text, arguments); err != nil || len(page) > 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// pages yields the rows of one query after another, each built from the last event of the one before.
func (s *Store) pages(ctx context.Context, next func(last *events.Event) (string, []any)) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		var page []events.Event
		var last *events.Event
		for more := true; more; last = &page[len(page)-1] {
			text, arguments := next(last)
			var err error
			if page, more, err = s.page(ctx, page[:0], text, arguments); err != nil {
				yield(events.Event{}, err)
				return
			}
			for _, event := range page {
				if !yield(event, nil) {
					return
				}
			}
			if len(page) == 0 {
				return
			}
		}
	}
}

func (s *Store) page(ctx context.Context, page []events.Event, text string, arguments []any) (_ []events.Event, more bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	rows, err := s.readers.Query(text, arguments...) // a page is short, and a context costs a goroutine
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	size := 0
	for size < pageBytes && rows.Next() {
		var e events.Event
		var position, micros int64
		var previous, bodyHash sql.RawBytes
		if err := rows.Scan(&position, &e.Stream, &e.Revision, &e.ID, &e.Type, &e.Version, &micros, &previous, &bodyHash, &e.Salt, &e.Body); err != nil {
			return nil, false, err
		}
		e.Position, e.Time = events.Position(position), time.UnixMicro(micros).UTC()
		copy(e.Previous[:], previous)
		copy(e.BodyHash[:], bodyHash)
		page, size = append(page, e), size+len(e.Body)
	}
	return page, size >= pageBytes || len(page) == pageRows, rows.Err()
}
