package postgres

import (
	"context"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5/pgxpool"

	"sitehub/events"
	"sitehub/events/internal/omitted"
	"sitehub/events/internal/paging"
)

var _ events.HeadFinder = (*Store)(nil)

const headerColumns = `stream, revision, id, type, version, time, previous, body_hash`

// Read implements events.Store.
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
	direction, bodies := directionOf(query.Backward), `salt, body`
	if query.NoBodies {
		bodies = `NULL::bytea AS salt, NULL::bytea AS body`
	}
	from, arguments := `sitehub.events WHERE position > $1 AND position < $2`, []any{int64(span.After), int64(span.Before)}
	if len(query.Categories) > 0 {
		// Each category is read from its own part of events_by_category. Given a plain
		// "category = name", the planner may walk the primary key past millions of calls.
		from += ` AND category = ANY (ARRAY[name])`
		if !query.Backward {
			// It may do so even then, if those calls are newer than its statistics. No other index can serve these comparisons.
			from = `sitehub.events WHERE (category, position) > (name, $1::bigint) AND category <= name AND position + 0 < $2`
		}
		from = fmt.Sprintf(`(SELECT DISTINCT unnest($3::text[])) AS wanted (name), LATERAL (
			SELECT * FROM %s ORDER BY category %[2]s, position %[2]s LIMIT %d) AS found`,
			from, direction, rows)
		arguments = append(arguments, query.Categories)
	}
	return limit(`SELECT position, `+headerColumns+`, `+bodies+` FROM `+from, `position `+direction, rows), arguments
}

// limit cuts a selection where a page is full, because the server sends every row that is asked for.
func limit(selection, order string, rows int) string {
	return fmt.Sprintf(`SELECT position, %s, salt, body FROM (
		SELECT *, sum(octet_length(body)) OVER (ORDER BY %[3]s ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
		FROM (%[2]s ORDER BY %[3]s LIMIT %[4]d) AS chosen
	) AS measured WHERE coalesce(before, 0) < %[5]d ORDER BY %[3]s`, headerColumns, selection, order, rows, paging.MaxBytes)
}

func selectStream(stream string) string {
	if events.Category(stream) == events.PassingCategory {
		return `SELECT 0::bigint AS position, ` + headerColumns + `, salt, body FROM sitehub.passing WHERE expires > now() AND stream = $1`
	}
	return `SELECT position, ` + headerColumns + `, salt, body FROM sitehub.events WHERE stream = $1`
}

// ReadStream implements events.Store.
func (s *Store) ReadStream(ctx context.Context, stream string, after int64) iter.Seq2[events.Event, error] {
	text := limit(selectStream(stream)+` AND revision > $2`, `revision`, paging.MaxEvents)
	return paging.ReadStream(after, func(page *paging.Page, after int64) error { return s.fill(ctx, page, text, stream, after) })
}

// Last implements events.Store.
func (s *Store) Last(ctx context.Context, stream string) (events.Event, error) {
	return paging.Only(func(page *paging.Page) error {
		return s.fill(ctx, page, selectStream(stream)+` ORDER BY revision DESC LIMIT 1`, stream)
	})
}

// LastHeaders implements events.HeadFinder.
func (s *Store) LastHeaders(ctx context.Context, streams []string) ([]events.Header, error) {
	const text = `SELECT position, ` + headerColumns + `, NULL::bytea, NULL::bytea
		FROM unnest($1::text[]) AS wanted (name), LATERAL (
			SELECT * FROM sitehub.events WHERE stream = name ORDER BY revision DESC LIMIT 1) AS found`
	return paging.Headers(func(page *paging.Page) error { return s.fill(ctx, page, text, streams) })
}

func (s *Store) fill(ctx context.Context, page *paging.Page, text string, arguments ...any) error {
	return s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		page.Reset()
		rows, err := db.Query(ctx, text, arguments...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var e events.Event
			var position int64
			var previous, bodyHash []byte
			if err := rows.Scan(&position, &e.Stream, &e.Revision, &e.ID, &e.Type, &e.Version, &e.Time, &previous, &bodyHash, &e.Salt, &e.Body); err != nil {
				return err
			}
			e.Position, e.Time = events.Position(position), e.Time.UTC()
			copy(e.Previous[:], previous)
			copy(e.BodyHash[:], bodyHash)
			page.Add(e)
		}
		return rows.Err()
	})
}
