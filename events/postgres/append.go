package postgres

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"sitehub/events"
)

const (
	purgeInterval = time.Minute // how often an append also deletes what has expired
	purgeRows     = 1000
)

const (
	callAppend = `CALL sitehub.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`
	purge      = `DELETE FROM sitehub.passing WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM sitehub.passing WHERE expires <= now() LIMIT $1 FOR UPDATE SKIP LOCKED))`
)

var errReadOnly = errors.New("the event log is open read-only")

// A writer has a connection of its own, so that appends never queue behind reads.
type writer struct {
	pool     *pool
	purgeDue atomic.Int64 // Unix seconds
}

func newWriter(config *pgxpool.Config) (*writer, error) {
	config = config.Copy()
	config.MaxConns, config.MinConns, config.MinIdleConns = 2, 0, 0 // one to spare while a broken one closes
	config.ConnConfig.OnNotice = noteUnreplicated
	pool, err := newPool(config)
	if err != nil {
		return nil, err
	}
	return &writer{pool: pool}, nil
}

// Append implements events.Store with one round trip and one transaction for all the appends.
func (s *Store) Append(ctx context.Context, appends ...[]events.Event) []error {
	if s.writer == nil {
		return slices.Repeat([]error{errReadOnly}, len(appends))
	}
	if len(appends) == 0 {
		return nil
	}
	conflicts, err := s.writer.commit(ctx, appends)
	results := slices.Repeat([]error{err}, len(appends))
	if err == nil {
		for _, i := range conflicts {
			results[i] = events.ErrConflict
		}
		s.writer.purge(ctx)
	}
	return results
}

// commit stores a group, and returns the numbers of the appends that conflicted.
func (w *writer) commit(ctx context.Context, appends [][]events.Event) (conflicts []int32, err error) {
	arguments := columns(appends)
	err = w.pool.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			notes := conn.Conn().PgConn().CustomData()
			delete(notes, unreplicated)
			err := conn.QueryRow(ctx, callAppend, arguments...).Scan(&conflicts)
			if notes[unreplicated] != nil {
				return errNoStandby
			}
			return err
		})
	})
	return conflicts, err
}

// columns returns the arguments of sitehub.append.
func columns(appends [][]events.Event) []any {
	var (
		numbers, versions                   []int32
		expiries                            []*time.Time // nil for a lasting event
		streams, ids, types                 []string
		revisions                           []int64
		times                               []time.Time
		previous, bodyHashes, salts, bodies [][]byte
	)
	for number, batch := range appends {
		for i := range batch {
			e := &batch[i]
			var expires *time.Time
			if events.Category(e.Stream) == events.PassingCategory {
				expires = new(e.Time.Add(e.Life))
			}
			numbers, expiries = append(numbers, int32(number)), append(expiries, expires)
			streams, revisions, ids = append(streams, e.Stream), append(revisions, e.Revision), append(ids, e.ID)
			types, versions, times = append(types, e.Type), append(versions, int32(e.Version)), append(times, e.Time)
			previous, bodyHashes = append(previous, e.Previous[:]), append(bodyHashes, e.BodyHash[:])
			salts, bodies = append(salts, e.Salt), append(bodies, e.Body)
		}
	}
	return []any{numbers, expiries, streams, revisions, ids, types, versions, times, previous, bodyHashes, salts, bodies}
}

// purge deletes a little at a time. If it fails the rows wait, unseen, for the next turn.
func (w *writer) purge(ctx context.Context) {
	now := time.Now()
	if now.Unix() < w.purgeDue.Load() {
		return
	}
	if deleted, _ := w.pool.exec(ctx, purge, purgeRows); deleted < purgeRows {
		w.purgeDue.Store(now.Add(purgeInterval).Unix())
	}
}
