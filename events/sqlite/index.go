package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"sitehub/events"
	"sitehub/events/index"
	"sitehub/events/internal/paging"
	"sitehub/internal/rawjson"
)

// additions is what a file of format 1 gains when it is opened for writing. Earlier
// releases pass over these tables and can go on using the file, so the format stays.
const additions = `
CREATE TABLE IF NOT EXISTS index_blocks (
	through  INTEGER PRIMARY KEY,
	after    INTEGER NOT NULL,
	events   INTEGER NOT NULL,
	earliest INTEGER NOT NULL,
	latest   INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS index_shards (
	through INTEGER NOT NULL,
	shard   INTEGER NOT NULL,
	entries BLOB    NOT NULL,
	UNIQUE (through, shard)
);
CREATE TABLE IF NOT EXISTS omissions (
	last   INTEGER PRIMARY KEY,
	first  INTEGER NOT NULL UNIQUE,
	hashes BLOB    NOT NULL
);`

var _ index.Store = (*Store)(nil)

// ReadAt implements index.Store.
func (s *Store) ReadAt(ctx context.Context, positions []events.Position, backward bool) iter.Seq2[events.Event, error] {
	// The plus signs keep SQLite from walking the span in place of the list.
	text := selectFrom(false) + `position IN (SELECT value FROM json_each(?)) AND +position > ? AND +position < ?
		ORDER BY position ` + direction(backward)
	return paging.Read(events.Query{Backward: backward}, func(page *paging.Page, span paging.Span) error {
		return s.fill(ctx, page, text, string(rawjson.Encode(positions)), int64(span.After), int64(span.Before))
	})
}

func direction(backward bool) string {
	if backward {
		return "DESC"
	}
	return "ASC"
}

// Extent implements index.Store.
func (s *Store) Extent(ctx context.Context) (extent index.Extent, _ error) {
	var hasIndex bool
	err := s.readers.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'index_blocks'`).Scan(&hasIndex)
	if err != nil || !hasIndex {
		return extent, err
	}
	const text = `SELECT coalesce((SELECT max(through) FROM index_blocks), 0), coalesce((SELECT max(position) FROM events), 0)`
	err = s.readers.QueryRowContext(ctx, text).Scan(&extent.Indexed, &extent.Newest)
	return extent, err
}

const selectBlocks = `
SELECT after, b.through, events, earliest, latest, shard, entries FROM (
	SELECT * FROM index_blocks WHERE through > ? AND after + 1 < ? AND latest >= ? AND earliest <= ? ORDER BY through %[1]s LIMIT ?
) AS b LEFT JOIN index_shards AS s ON s.through = b.through AND shard IN (SELECT value FROM json_each(?))
ORDER BY b.through %[1]s`

// Blocks implements index.Store.
func (s *Store) Blocks(ctx context.Context, query index.BlockQuery) (blocks []index.Block, _ error) {
	rows, err := s.readers.QueryContext(ctx, fmt.Sprintf(selectBlocks, direction(query.Backward)),
		int64(query.After), int64(query.Before), query.Since, query.Until, query.Limit, string(rawjson.Encode(query.Shards)))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row index.Row
	for rows.Next() {
		if err := rows.Scan(row.Columns()...); err != nil {
			return nil, fmt.Errorf("%w: %w", index.ErrDamaged, err)
		}
		blocks = row.AddTo(blocks)
	}
	return blocks, rows.Err()
}

const blockFits = `
SELECT (?1 = 0 OR EXISTS (SELECT 1 FROM index_blocks WHERE through = ?1))
	AND NOT EXISTS (SELECT 1 FROM index_blocks WHERE through > ?2 AND after < ?2)
	AND (?3 = 0 OR EXISTS (SELECT 1 FROM events WHERE position = ?3 AND id = ?4))`

// PutBlock implements index.Store.
func (s *Store) PutBlock(ctx context.Context, block index.Block, last events.Event) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var fits bool
		err := tx.QueryRow(blockFits, int64(block.After), int64(block.Through), int64(last.Position), last.ID).Scan(&fits)
		if err != nil || !fits {
			return err
		}
		return replaceBlocks(tx, &block)
	})
}

func replaceBlocks(tx *sql.Tx, block *index.Block) error {
	after, through := int64(block.After), int64(block.Through)
	for _, table := range []string{"index_blocks", "index_shards"} {
		if _, err := tx.Exec(`DELETE FROM `+table+` WHERE through > ? AND through <= ?`, after, through); err != nil {
			return err
		}
	}
	insertShard, err := tx.Prepare(`INSERT INTO index_shards VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	for shard, entries := range block.Shards {
		if len(entries) == 0 {
			continue
		}
		if _, err := insertShard.Exec(through, shard, entries); err != nil {
			return err
		}
	}
	_, err = tx.Exec(`INSERT INTO index_blocks VALUES (?, ?, ?, ?, ?)`, through, after, block.Events, block.Earliest, block.Latest)
	return err
}
