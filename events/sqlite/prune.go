package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"sitehub/events"
	"sitehub/events/internal/omitted"
)

const (
	holdSuffix = ".hold"
	holdRetry  = 2 * time.Millisecond
)

// holdPath names the file that readers lock together, and Omit alone.
func (s *Store) holdPath() (path string, err error) {
	err = s.readers.QueryRow(`SELECT file FROM pragma_database_list WHERE name = 'main'`).Scan(&path)
	return path + holdSuffix, err
}

// Hold implements events.Pruner. A reader creates no file, so it holds nothing until the first Omit.
func (s *Store) Hold(ctx context.Context) (release func(), err error) {
	path, err := s.holdPath()
	if err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryRLockContext(ctx, holdRetry)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Omit implements events.Pruner.
func (s *Store) Omit(ctx context.Context, omissions ...events.Omission) error {
	path, err := s.holdPath()
	if err != nil {
		return err
	}
	lock := flock.New(path, flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return events.ErrHeld
	}
	defer lock.Close()
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, omission := range omissions {
			if err := omit(tx, omission); err != nil {
				return err
			}
		}
		return nil
	})
}

func omit(tx *sql.Tx, omission events.Omission) error {
	result, err := tx.Exec(`DELETE FROM events WHERE position BETWEEN ? AND ?`, omission.First, omission.Last())
	if err != nil {
		return err
	}
	if deleted, _ := result.RowsAffected(); deleted != omission.Count {
		return events.ErrConflict
	}
	const takeNeighbours = `DELETE FROM omissions WHERE last = ? OR first = ? RETURNING first, last, hashes`
	neighbours, err := scanOmissions(tx.Query(takeNeighbours, omission.First-1, omission.Last()+1))
	if err != nil {
		return err
	}
	joined, err := omitted.Join(omission, neighbours)
	if err != nil {
		return err
	}
	return insertOmission(tx, &joined)
}

func insertOmission(tx *sql.Tx, omission *events.Omission) error {
	_, err := tx.Exec(`INSERT INTO omissions (first, last, hashes) VALUES (?, ?, ?)`, omission.First, omission.Last(), omitted.Pack(omission))
	return err
}

func scanOmissions(rows *sql.Rows, err error) (found []events.Omission, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var first, last int64
		var hashes []byte
		if err := rows.Scan(&first, &last, &hashes); err != nil {
			return nil, err
		}
		found = append(found, omitted.Unpack(first, last, hashes))
	}
	return found, rows.Err()
}

// OmissionAt implements events.Pruner.
func (s *Store) OmissionAt(_ context.Context, number int64) (*events.Omission, error) {
	// A log that only release 0.1.0 has written to lacks the table.
	var hasTable bool
	err := s.readers.QueryRow(`SELECT count(*) FROM sqlite_schema WHERE name = 'omissions'`).Scan(&hasTable)
	if err != nil || !hasTable {
		return nil, err
	}
	found, err := scanOmissions(s.readers.Query(`SELECT first, last, hashes FROM omissions WHERE last >= ? ORDER BY last LIMIT 1`, number))
	if err != nil || len(found) == 0 || found[0].First > number {
		return nil, err
	}
	return &found[0], nil
}

// Place implements events.Pruner.
func (s *Store) Place(ctx context.Context, log []events.Event) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		insert, err := tx.Prepare(`INSERT INTO events (position, category, ` + headerColumns + `, salt, body)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, e := range log {
			if e.Omitted != nil {
				err = insertOmission(tx, e.Omitted)
			} else {
				_, err = insert.Exec(int64(e.Position), events.Category(e.Stream), e.Stream, e.Revision, e.ID, e.Type, e.Version,
					e.Time.UnixMicro(), e.Previous[:], e.BodyHash[:], e.Salt, e.Body)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
