package postgres

import (
	"context"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5/pgxpool"

	"sitehub/events"
	"sitehub/events/index"
	"sitehub/events/internal/paging"
)

var _ index.Store = (*Store)(nil)

// ReadAt implements index.Store.
func (s *Store) ReadAt(ctx context.Context, positions []events.Position, backward bool) iter.Seq2[events.Event, error] {
	const selection = `SELECT position, ` + headerColumns + `, salt, body FROM sitehub.events
		WHERE position = ANY (ARRAY(SELECT p FROM unnest($1::bigint[]) AS p WHERE p > $2 AND p < $3))`
	text := limit(selection, `position `+directionOf(backward), paging.MaxEvents)
	return paging.Read(events.Query{Backward: backward}, func(page *paging.Page, span paging.Span) error {
		return s.fill(ctx, page, text, positions, int64(span.After), int64(span.Before))
	})
}

func directionOf(backward bool) string {
	if backward {
		return "DESC"
	}
	return "ASC"
}

// selectExtent names both tables, since a reader from before the index may have been granted neither.
const selectExtent = `
SELECT coalesce((SELECT max(through) FROM sitehub.index_blocks), 0), coalesce((SELECT max(position) FROM sitehub.events), 0)
WHERE NOT EXISTS (SELECT FROM sitehub.index_shards WHERE false)`

// Extent implements index.Store.
func (s *Store) Extent(ctx context.Context) (extent index.Extent, _ error) {
	err := s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.QueryRow(ctx, selectExtent).Scan(&extent.Indexed, &extent.Newest)
	})
	if state := sqlState(err); state == undefinedTable || state == insufficientPrivilege {
		return index.Extent{}, nil
	}
	return extent, err
}

const selectBlocks = `
SELECT after, b.through, events, earliest, latest, shard, entries FROM (
	SELECT * FROM sitehub.index_blocks WHERE through > $1 AND after + 1 < $2 AND latest >= $3 AND earliest <= $4
	ORDER BY through %[1]s LIMIT $5
) AS b LEFT JOIN LATERAL (
	SELECT shard, entries FROM sitehub.index_shards WHERE through = b.through AND shard = ANY ($6::integer[]) OFFSET 0
) AS s ON true
ORDER BY b.through %[1]s`

// Blocks implements index.Store.
func (s *Store) Blocks(ctx context.Context, query index.BlockQuery) (blocks []index.Block, _ error) {
	text := fmt.Sprintf(selectBlocks, directionOf(query.Backward))
	err := s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		blocks = nil
		rows, err := db.Query(ctx, text, int64(query.After), int64(query.Before), query.Since, query.Until, query.Limit, query.Shards)
		if err != nil {
			return err
		}
		defer rows.Close()
		var row index.Row
		for rows.Next() {
			if err := rows.Scan(row.Columns()...); err != nil {
				return fmt.Errorf("%w: %w", index.ErrDamaged, err)
			}
			blocks = row.AddTo(blocks)
		}
		return rows.Err()
	})
	return blocks, err
}

// PutBlock implements index.Store. It leaves the writer's connection to appends.
func (s *Store) PutBlock(ctx context.Context, block index.Block, last events.Event) error {
	if s.writer == nil {
		return errReadOnly
	}
	_, err := s.readers.exec(ctx, `CALL sitehub.put_block($1, $2, $3, $4, $5, $6, $7, $8)`,
		int64(block.After), int64(block.Through), block.Events, block.Earliest, block.Latest, block.Shards[:], int64(last.Position), last.ID)
	return err
}
