// Package postgres is the event store in PostgreSQL, which several nodes can share.
package postgres

import (
	"context"
	_ "embed" // the schema
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// format is the version of the schema, kept in sitehub.log.
const format = 1

//go:embed schema.sql
var schema string

//go:embed additions.sql
var additions string

var errNoLog = errors.New("the database holds no Sitehub event log")

// Store is an events.Store in the schema "sitehub" of one database.
type Store struct {
	readers  *pool
	writer   *writer // nil when read-only
	listener *listener
}

// Open connects to the database at a postgres:// URL, and creates the schema if need be.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	if config.ConnConfig.ValidateConnect == nil {
		// A standby would show a node grants that have been revoked.
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return open(ctx, config, true)
}

// OpenReadOnly connects to an existing log. It needs only the right to select, and a standby will do.
func OpenReadOnly(ctx context.Context, url string) (*Store, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	return open(ctx, config, false)
}

func open(ctx context.Context, config *pgxpool.Config, writable bool) (*Store, error) {
	readers, err := newPool(config)
	if err != nil {
		return nil, err
	}
	s := &Store{readers: readers, listener: newListener(config.ConnConfig)}
	if writable {
		s.writer, err = newWriter(config)
	}
	if err == nil {
		err = s.checkFormat(ctx)
	}
	if writable && errors.Is(err, errNoLog) {
		if _, err = s.writer.pool.exec(ctx, schema); err == nil {
			err = s.checkFormat(ctx)
		}
	}
	if writable && err == nil {
		_, err = s.writer.pool.exec(ctx, additions)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("PostgreSQL at %s: %w", config.ConnConfig.Host, err), s.Close())
	}
	return s, nil
}

func (s *Store) checkFormat(ctx context.Context) error {
	var found int
	err := s.readers.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.QueryRow(ctx, `SELECT format FROM sitehub.log`).Scan(&found)
	})
	switch {
	case sqlState(err) == undefinedTable:
		return errNoLog
	case found > format:
		return fmt.Errorf("the event log has format %d, and this release reads up to %d; upgrade Sitehub", found, format)
	}
	return err
}

// Close implements events.Store.
func (s *Store) Close() error {
	s.listener.close()
	s.readers.db.Close()
	if s.writer != nil {
		s.writer.pool.db.Close()
	}
	return nil
}
