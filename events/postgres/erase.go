package postgres

import (
	"context"

	"sitehub/events"
)

var _ events.Eraser = (*Store)(nil)

// The hash tells an event from one that has taken its place since its stream was pruned.
const erase = `UPDATE sitehub.events SET salt = NULL, body = given.body
	FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::bytea[]) AS given (stream, revision, body_hash, body)
	WHERE events.stream = given.stream AND events.revision = given.revision AND events.body_hash = given.body_hash`

// Erase implements events.Eraser.
func (s *Store) Erase(ctx context.Context, remainders ...events.Event) error {
	if s.writer == nil {
		return errReadOnly
	}
	var (
		streams        []string
		revisions      []int64
		hashes, bodies [][]byte
	)
	for _, e := range remainders {
		streams = append(streams, e.Stream)
		revisions = append(revisions, e.Revision)
		hashes = append(hashes, e.BodyHash[:])
		bodies = append(bodies, e.Body)
	}
	_, err := s.writer.pool.exec(ctx, erase, streams, revisions, hashes, bodies)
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
