package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/events/internal/omitted"
	"sitehub/events/internal/paging"
	"sitehub/internal/rawjson"
)

var _ events.HeadFinder = (*Store)(nil)

const headerColumns = `stream, revision, id, type, version, time, previous, body_hash`

// pollInterval is how often Wait looks; another process may be the writer.
const pollInterval = 100 * time.Millisecond

// Read implements events.Store. It goes page by page, so a slow reader never
// holds back the write-ahead log.
func (s *Store) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	if query.Omissions {
		return omitted.Read(ctx, s, query)
	}
	return paging.Read(query, func(page *paging.Page, span paging.Span) error {
		text, arguments := selectPage(query, span, paging.MaxEvents)
		return s.fill(ctx, page, text, arguments...)
	})
}

func selectPage(query events.Query, span paging.Span, rows int) (string, []any) {
	where, arguments := `position > ? AND position < ?`, []any{int64(span.After), int64(span.Before)}
	if len(query.Categories) > 0 {
		where += ` AND category IN (?` + strings.Repeat(`, ?`, len(query.Categories)-1) + `)`
		for _, category := range query.Categories {
			arguments = append(arguments, category)
		}
	}
	return selectFrom(query.NoBodies) + where + ` ORDER BY position ` + direction(query.Backward) + ` LIMIT ` + strconv.Itoa(rows), arguments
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
	text := selectStream(stream) + `stream = ? AND revision > ? ORDER BY revision LIMIT ` + strconv.Itoa(paging.MaxEvents)
	return paging.ReadStream(after, func(page *paging.Page, after int64) error { return s.fill(ctx, page, text, stream, after) })
}

// Last implements events.Store.
func (s *Store) Last(ctx context.Context, stream string) (events.Event, error) {
	return paging.Only(func(page *paging.Page) error {
		return s.fill(ctx, page, selectStream(stream)+`stream = ? ORDER BY revision DESC LIMIT 1`, stream)
	})
}

// LastHeaders implements events.HeadFinder.
func (s *Store) LastHeaders(ctx context.Context, streams []string) ([]events.Header, error) {
	const newest = `position IN (
		SELECT (SELECT position FROM events WHERE stream = wanted.value ORDER BY revision DESC LIMIT 1) FROM json_each(?) AS wanted)`
	return paging.Headers(func(page *paging.Page) error {
		return s.fill(ctx, page, selectFrom(true)+newest, string(rawjson.Encode(streams)))
	})
}

// Wait implements events.Store.
func (s *Store) Wait(ctx context.Context, query events.Query) error {
	query.NoBodies = true
	text, arguments := selectPage(query, paging.Span{After: query.After, Before: paging.End}, 1)
	for {
		var page paging.Page
		if err := s.fill(ctx, &page, text, arguments...); err != nil || len(page.Events) > 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (s *Store) fill(ctx context.Context, page *paging.Page, text string, arguments ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, err := s.readers.Query(text, arguments...) // a page is short, and a context costs a goroutine
	if err != nil {
		return err
	}
	defer rows.Close()
	for !page.More && rows.Next() {
		var e events.Event
		var position, micros int64
		var previous, bodyHash sql.RawBytes
		if err := rows.Scan(&position, &e.Stream, &e.Revision, &e.ID, &e.Type, &e.Version, &micros, &previous, &bodyHash, &e.Salt, &e.Body); err != nil {
			return err
		}
		e.Position, e.Time = events.Position(position), time.UnixMicro(micros).UTC()
		copy(e.Previous[:], previous)
		copy(e.BodyHash[:], bodyHash)
		page.Add(e)
	}
	return rows.Err()
}
