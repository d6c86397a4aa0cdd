package postgres

import (
	"context"

	"sitehub/events"
)

var _ events.Eraser = (*Store)(nil)

const erase = `UPDATE sitehub.events SET salt = NULL, body = given.body
	FROM unnest($1::text[], $2::bigint[], $3::bytea[]) AS given (stream, revision, body)
	WHERE events.stream = given.stream AND events.revision = given.revision`

// Erase implements events.Eraser.
func (s *Store) Erase(ctx context.Context, remainders ...events.Event) error {
	if s.writer == nil {
		return errReadOnly
	}
	var (
		streams   []string
		revisions []int64
		bodies    [][]byte
	)
	for _, e := range remainders {
		streams = append(streams, e.Stream)
		revisions = append(revisions, e.Revision)
		bodies = append(bodies, e.Body)
	}
	_, err := s.writer.pool.exec(ctx, erase, streams, revisions, bodies)
	return err
}

// Discard implements events.Eraser.
func (s *Store) Discard(ctx context.Context, streams ...string) error {
	if s.writer == nil {
		return errReadOnly
	}
	_, err := s.writer.pool.exec(ctx, `DELETE FROM sitehub.passing WHERE stream = ANY ($1::text[])`, streams)
	return err
}

// Scrub implements events.Eraser. It leaves the files to the database's administrator, because rewriting a table stops every node.
func (*Store) Scrub(context.Context) (remains string, _ error) {
	return "PostgreSQL keeps the old rows in its files until VACUUM FULL sitehub.events, sitehub.passing, " +
		"and in its write-ahead log until that is recycled.", nil
}
