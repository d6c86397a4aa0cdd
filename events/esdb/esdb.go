// Package esdb is the event store in EventStoreDB or KurrentDB, which several nodes can share.
package esdb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"

	"sitehub/events/internal/dburl"
)

// Store is an events.Store in a database that holds nothing else.
type Store struct {
	pool *pool
	gaps gaps
}

// Open connects to the leader of the database at an esdb:// or kurrentdb:// URL. It writes nothing.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: newPool(config)}
	// Finding the leader has already shown that the user may read the whole log.
	if err := s.pool.do(ctx, func(context.Context, *link) error { return nil }); err != nil {
		return nil, errors.Join(fmt.Errorf("EventStoreDB: %w", err), s.Close())
	}
	return s, nil
}

func parse(url string) (*client.Configuration, error) {
	bare, password, err := dburl.Split(url)
	if err != nil {
		return nil, err
	}
	if rest, renamed := strings.CutPrefix(bare, "kurrentdb"); renamed {
		bare = "esdb" + rest
	}
	config, err := client.ParseConnectionString(bare)
	if err == nil {
		err = config.Validate()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the EventStoreDB URL cannot be used: %w", err)
	case (config.Username == "") != (password == ""):
		return nil, errors.New("the EventStoreDB URL needs both a user and a password, or neither")
	case config.DisableTLS && (password != "" || config.UserCertFile != ""):
		return nil, errors.New("EventStoreDB takes credentials only over TLS; remove them or tls=false from the URL")
	}
	config.Password, config.Logger = password, client.NoopLogging()
	return config, nil
}

// Close implements events.Store.
func (s *Store) Close() error {
	s.pool.close()
	return nil
}
