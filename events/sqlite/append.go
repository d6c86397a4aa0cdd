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

// A table's inserts take the values of a row. Only first looks at the stream, and it inserts
// nothing unless the event comes next there. That is cheaper than asking beforehand.
type table struct{ first, later *sql.Stmt }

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
	into := ` INTO ` + name + ` (` + ownColumn + `, stream, id, type, version, time, previous, body_hash, salt, body, revision)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, `
	nextOrNull := `iif(coalesce((SELECT max(revision) FROM ` + name + ` WHERE stream = ?), 0) + 1 = ?, ?, NULL)`
	if t.first, err = db.Prepare(`INSERT OR IGNORE` + into + nextOrNull + `)`); err != nil {
		return t, err
	}
	t.later, err = db.Prepare(`INSERT` + into + `?)`)
	return t, err
}

// within returns the table's statements for a transaction.
func (t table) within(tx *sql.Tx) table { return table{tx.Stmt(t.first), tx.Stmt(t.later)} }

// Append implements events.Store with one transaction, and so one sync, for all the appends.
func (s *Store) Append(ctx context.Context, appends ...[]events.Event) []error {
	results := make([]error, len(appends))
	if len(appends) == 0 {
		return results
	}
	err := s.transact(ctx, func(tx *sql.Tx) error { return s.writer.append(tx, appends, results) })
	if err != nil {
		return slices.Repeat([]error{err}, len(appends))
	}
	return results
}

// transact takes its turn on the writer's connection. It does not hand
// ctx on: the driver would start a goroutine per statement to watch it.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	if s.writer == nil {
		return errReadOnly
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	tx, err := s.writer.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after Commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (w *writer) append(tx *sql.Tx, appends [][]events.Event, results []error) error {
	lasting := w.lasting.within(tx)
	for i, batch := range appends {
		into := lasting
		if events.Category(batch[0].Stream) == events.PassingCategory {
			into = w.passing.within(tx)
		}
		err := into.insert(batch)
		if errors.Is(err, events.ErrConflict) {
			results[i] = err
		} else if err != nil {
			return err
		}
	}
	return w.purge(tx)
}

func (w *writer) purge(tx *sql.Tx) error {
	now := time.Now()
	if now.Sub(w.purged) <= purgeInterval {
		return nil
	}
	w.purged = now
	_, err := tx.Exec(`DELETE FROM passing WHERE expires <= ?`, now.UnixMilli())
	return err
}

func (t table) insert(batch []events.Event) error {
	first := &batch[0]
	result, err := t.first.Exec(append(row(first), first.Stream, first.Revision, first.Revision)...)
	if err != nil {
		return err
	}
	if inserted, _ := result.RowsAffected(); inserted == 0 {
		return events.ErrConflict
	}
	for i := 1; i < len(batch); i++ {
		if _, err := t.later.Exec(append(row(&batch[i]), batch[i].Revision)...); err != nil {
			return err
		}
	}
	return nil
}

// row returns the values of an insert, up to the revision.
func row(e *events.Event) []any {
	category := events.Category(e.Stream)
	values := append(make([]any, 0, 13), category, e.Stream, e.ID, e.Type, e.Version, e.Time.UnixMicro(), e.Previous[:], e.BodyHash[:], e.Salt, e.Body)
	if category == events.PassingCategory {
		values[0] = e.Time.Add(e.Life).UnixMilli()
	}
	return values
}
