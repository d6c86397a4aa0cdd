package sqlite

import (
	"context"
	"errors"
	"fmt"

	"sitehub/events"
)

var _ events.Eraser = (*Store)(nil)

// checkpointAttempts is how many times Scrub waits out the busy timeout for readers of the write-ahead log.
const checkpointAttempts = 3

// The hash tells an event from one that has taken its place since its stream was pruned.
const erase = `UPDATE events SET salt = NULL, body = ? WHERE stream = ? AND revision = ? AND body_hash = ?`

var errCannotErase = errors.New("the event log is open read-only, so nothing can be erased")

// Erase implements events.Eraser.
func (s *Store) Erase(ctx context.Context, remainders ...events.Event) error {
	if s.writer == nil {
		return errCannotErase
	}
	tx, err := s.writer.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after Commit
	for _, e := range remainders {
		_, err := tx.Exec(erase, e.Body, e.Stream, e.Revision, e.BodyHash[:])
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Discard implements events.Eraser.
func (s *Store) Discard(ctx context.Context, streams ...string) error {
	if s.writer == nil {
		return errCannotErase
	}
	for _, stream := range streams {
		if _, err := s.writer.db.ExecContext(ctx, `DELETE FROM passing WHERE stream = ?`, stream); err != nil {
			return err
		}
	}
	return nil
}

// Scrub implements events.Eraser. Appends wait meanwhile.
//
// It writes the whole file anew. SQLite's secure_delete would clear only the row's present
// place, and not the copies that were left behind whenever the row moved between pages.
func (s *Store) Scrub(ctx context.Context) (remains string, _ error) {
	if s.writer == nil {
		return "", errCannotErase
	}
	if _, err := s.writer.db.ExecContext(ctx, `VACUUM`); err != nil {
		return "", fmt.Errorf("rewriting the file, which takes free room of twice its size: %w", err)
	}
	for range checkpointAttempts {
		var busy bool
		var pages, moved int
		err := s.writer.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved)
		if err != nil || !busy {
			return "", err
		}
	}
	return "", errors.New("another program is in the middle of reading the file, so its write-ahead log cannot be emptied")
}
