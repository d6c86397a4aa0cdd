package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"sitehub/events"
	"sitehub/events/internal/omitted"
)

// holdKey names the advisory lock that readers take together, and Omit alone.
const holdKey = `hashtext('sitehub hold')`

// Hold implements events.Pruner. The lock has a connection to itself, and ends with it.
func (s *Store) Hold(ctx context.Context) (release func(), err error) {
	err = s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		pooled, err := db.Acquire(ctx)
		if err != nil {
			return err
		}
		conn := pooled.Hijack()
		release = func() { _ = conn.Close(context.Background()) }
		if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock_shared(`+holdKey+`)`); err != nil {
			release()
			return err
		}
		return nil
	})
	return release, err
}

// Omit implements events.Pruner. It takes neither the appends' connection nor their lock.
// If the reply to its commit is lost, it returns ErrConflict for what it has done.
func (s *Store) Omit(ctx context.Context, omissions ...events.Omission) error {
	return s.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		var locked bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(`+holdKey+`)`).Scan(&locked); err != nil {
			return err
		}
		if !locked {
			return events.ErrHeld
		}
		for _, omission := range omissions {
			if err := omit(ctx, tx, omission); err != nil {
				return err
			}
		}
		return nil
	})
}

const insertOmission = `INSERT INTO sitehub.omissions (first, last, hashes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`

func omit(ctx context.Context, tx pgx.Tx, omission events.Omission) error {
	deleted, err := tx.Exec(ctx, `DELETE FROM sitehub.events WHERE position BETWEEN $1 AND $2`, omission.First, omission.Last())
	if err != nil {
		return err
	}
	if deleted.RowsAffected() != omission.Count {
		return events.ErrConflict
	}
	const takeNeighbours = `DELETE FROM sitehub.omissions WHERE last = $1 OR first = $2 RETURNING first, last, hashes`
	neighbours, err := scanOmissions(tx.Query(ctx, takeNeighbours, omission.First-1, omission.Last()+1))
	if err != nil {
		return err
	}
	joined, err := omitted.Join(omission, neighbours)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, insertOmission, joined.First, joined.Last(), omitted.Pack(&joined))
	return err
}

func scanOmissions(rows pgx.Rows, err error) ([]events.Omission, error) {
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (events.Omission, error) {
		var first, last int64
		var hashes []byte
		err := row.Scan(&first, &last, &hashes)
		return omitted.Unpack(first, last, hashes), err
	})
}

// OmissionAt implements events.Pruner.
func (s *Store) OmissionAt(ctx context.Context, number int64) (*events.Omission, error) {
	const next = `SELECT first, last, hashes FROM sitehub.omissions WHERE last >= $1 ORDER BY last LIMIT 1`
	var found []events.Omission
	err := s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) (err error) {
		found, err = scanOmissions(db.Query(ctx, next, number))
		return err
	})
	if sqlState(err) == undefinedTable { // only release 0.1.0 has written to the log
		return nil, nil
	}
	if err != nil || len(found) == 0 || found[0].First > number {
		return nil, err
	}
	return &found[0], nil
}

// Place implements events.Pruner. What is there already is from an attempt whose reply was lost.
func (s *Store) Place(ctx context.Context, log []events.Event) error {
	const insert = `INSERT INTO sitehub.events (position, category, ` + headerColumns + `, salt, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (position) DO NOTHING`
	return s.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		var batch pgx.Batch
		for _, e := range log {
			if e.Omitted != nil {
				batch.Queue(insertOmission, e.Omitted.First, e.Omitted.Last(), omitted.Pack(e.Omitted))
				continue
			}
			batch.Queue(insert, int64(e.Position), events.Category(e.Stream), e.Stream, e.Revision, e.ID, e.Type, e.Version,
				e.Time, e.Previous[:], e.BodyHash[:], e.Salt, e.Body)
		}
		batch.Queue(`UPDATE sitehub.log SET position = (SELECT max(position) FROM sitehub.events) WHERE one`)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

func (s *Store) transact(ctx context.Context, work func(context.Context, pgx.Tx) error) error {
	if s.writer == nil {
		return errReadOnly
	}
	return s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return work(ctx, tx) })
	})
}
