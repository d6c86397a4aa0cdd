package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"sitehub/events"
)

// purgeInterval is how often a commit also deletes what has expired.
const purgeInterval = time.Minute

var errReadOnly = errors.New("the event log is open read-only")

// A writer owns the one connection that writes, which also guards purged.
type writer struct {
	db               *sql.DB
	lasting, passing table
	purged           time.Time
}

// A table's insert takes one value of the table's own, then the event.
type table struct{ head, insert *sql.Stmt }

func newWriter(db *sql.DB) (*writer, error) {
	db.SetMaxOpenConns(1)
	found, err := formatOf(db)
	if err == nil && found == 0 {
		_, err = db.Exec(`BEGIN IMMEDIATE;` + schema + `COMMIT;`)
	}
	if err == nil {
		_, err = db.Exec(`BEGIN;` + additions + `COMMIT;`)
	}
	if err != nil {
		return nil, err
	}
	w := &writer{db: db}
	if w.lasting, err = prepare(db, "events", "category"); err != nil {
		return nil, err
	}
	w.passing, err = prepare(db, "passing", "expires")
	return w, err
}

func prepare(db *sql.DB, name, ownColumn string) (t table, err error) {
	if t.head, err = db.Prepare(`SELECT coalesce(max(revision), 0) FROM ` + name + ` WHERE stream = ?`); err != nil {
		return t, err
	}
	t.insert, err = db.Prepare(`INSERT INTO ` + name + ` (` + ownColumn + `, ` + headerColumns + `, salt, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	return t, err
}

// Append implements events.Store with one transaction, and so one sync, for all the appends.
func (s *Store) Append(ctx context.Context, appends ...[]events.Event) []error {
	results := make([]error, len(appends))
	err := ctx.Err()
	if s.writer == nil {
		err = errReadOnly
	}
	if err == nil && len(appends) > 0 {
		err = s.writer.commit(appends, results)
	}
	if err != nil {
		return slices.Repeat([]error{err}, len(appends))
	}
	return results
}

// commit takes no context: the driver would start a goroutine per statement to watch it.
func (w *writer) commit(appends [][]events.Event, results []error) error {
	tx, err := w.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after Commit
	for i, batch := range appends {
		if err := w.append(tx, batch); errors.Is(err, events.ErrConflict) {
			results[i] = err
		} else if err != nil {
			return err
		}
	}
	if now := time.Now(); now.Sub(w.purged) > purgeInterval {
		w.purged = now
		if _, err := tx.Exec(`DELETE FROM passing WHERE expires <= ?`, now.UnixMilli()); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (w *writer) append(tx *sql.Tx, batch []events.Event) error {
	category, into := events.Category(batch[0].Stream), w.lasting
	if category == events.PassingCategory {
		into = w.passing
	}
	var revision int64
	if err := tx.Stmt(into.head).QueryRow(batch[0].Stream).Scan(&revision); err != nil {
		return err
	}
	if batch[0].Revision != revision+1 {
		return events.ErrConflict
	}
	insert := tx.Stmt(into.insert)
	for i := range batch {
		e := &batch[i]
		values := []any{category, e.Stream, e.Revision, e.ID, e.Type, e.Version, e.Time.UnixMicro(), e.Previous[:], e.BodyHash[:], e.Salt, e.Body}
		if into == w.passing {
			values[0] = e.Time.Add(e.Life).UnixMilli()
		}
		if _, err := insert.Exec(values...); err != nil {
			return err
		}
	}
	return nil
}
