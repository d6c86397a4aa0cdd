package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

var errNoStandby = errors.New("PostgreSQL's synchronous standby did not confirm the commit, so a failover could lose it")

// unreplicated is the key under which a connection notes that its last commit reached no standby.
const unreplicated = "sitehub unreplicated"

// noteUnreplicated listens for the only sign that a commit gave up waiting for its standby: the server
// warns, and then reports success. The warning has no code of its own, and its words may be translated.
func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" && notice.SeverityUnlocalized == "WARNING" {
		conn.CustomData()[unreplicated] = true
	}
}

// Confirm implements events.Confirmer. An empty group still rewrites the row of sitehub.log, and
// a standby that has that commit has all the earlier ones. The same holds for a repeated append.
func (s *Store) Confirm(ctx context.Context) error {
	if s.writer == nil {
		return errReadOnly
	}
	_, err := s.writer.commit(ctx, nil)
	return err
}
