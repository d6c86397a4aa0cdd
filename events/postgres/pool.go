package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"sitehub/events/internal/dburl"
	"sitehub/events/internal/outage"
)

const connectTimeout = 3 * time.Second // for each host

// session is set on every connection, whatever the database's own defaults.
// The server gives a statement up before outage.AttemptTimeout does. Plans are
// cached, and a scan chosen while a table was small would outlive a burst of appends.
// Only a warning tells of a commit that no standby has.
const session = `
SET statement_timeout = '8s';
SET idle_in_transaction_session_timeout = '5s';
SET default_transaction_isolation = 'read committed';
SET enable_seqscan = off;
SET jit = off;
SET client_min_messages = warning;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func parse(url string) (*pgxpool.Config, error) {
	bare, password, err := dburl.Split(url)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(bare, "postgres://") && !strings.HasPrefix(bare, "postgresql://") {
		return nil, errors.New("a PostgreSQL URL starts with postgres://")
	}
	config, err := pgxpool.ParseConfig(bare)
	if parsing, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parsing.ConnString = "the URL" // it may still hold the password of a key file
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL: %w", err)
	}
	conn := config.ConnConfig
	if password != "" {
		conn.Password = password
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "sitehub"
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, outage.AttemptTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, session)
		return err
	}
	return config, nil
}

// A pool is connections that are replaced, and their work repeated, when the server goes away.
type pool struct {
	db    *pgxpool.Pool
	guard outage.Guard
}

func newPool(config *pgxpool.Config) (*pool, error) {
	db, err := pgxpool.NewWithConfig(context.Background(), config) // it connects on first use
	if err != nil {
		return nil, err
	}
	return &pool{db: db, guard: outage.Guard{Transient: transient}}, nil
}

// do runs work, which must be safe to repeat.
func (p *pool) do(ctx context.Context, work func(context.Context, *pgxpool.Pool) error) error {
	return p.guard.Do(ctx, func(attempt context.Context) error {
		err := work(attempt, p.db)
		if err != nil && ctx.Err() == nil && transient(err) {
			p.db.Reset() // the other connections went to the same server
		}
		return err
	})
}

func (p *pool) exec(ctx context.Context, text string, arguments ...any) (rows int64, err error) {
	err = p.do(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		tag, err := db.Exec(ctx, text, arguments...)
		rows = tag.RowsAffected()
		return err
	})
	return rows, err
}

// SQLSTATE codes, and classes of them.
const (
	connectionException   = "08"
	readOnlyTransaction   = "25006" // the server has become a standby
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	tooManyConnections    = "53300"
	serverGoingOrComing   = "57P"
)

func sqlState(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code
	}
	return ""
}

func transient(err error) bool {
	if state := sqlState(err); state != "" {
		return strings.HasPrefix(state, connectionException) || strings.HasPrefix(state, serverGoingOrComing) ||
			state == readOnlyTransaction || state == tooManyConnections
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err) // which a deadline is too
	return connecting || network || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
