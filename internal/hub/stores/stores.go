// Package stores opens the event store that a command line names.
package stores

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"sitehub/events"
	"sitehub/events/esdb"
	"sitehub/events/postgres"
	"sitehub/events/sqlite"
)

// Location is a store's URL. It may hold a password, so it is never logged.
type Location string

// In returns url or, if that is empty, the SQLite file of a data folder.
func In(dataDir, url string) Location {
	if url == "" {
		return Location("sqlite:" + filepath.Join(dataDir, "hub.db"))
	}
	return Location(url)
}

func (l Location) scheme() string {
	scheme, _, _ := strings.Cut(strings.ToLower(string(l)), ":")
	return strings.TrimSuffix(scheme, "+discover")
}

// Shared reports whether several nodes can use the store.
func (l Location) Shared() bool { return l.scheme() != "sqlite" }

// OrdersStreams reports whether one Append keeps its order across streams.
func (l Location) OrdersStreams() bool { return l.scheme() != "esdb" && l.scheme() != "kurrentdb" }

// Open opens the store for writing, and sets it up if it is new.
func (l Location) Open(ctx context.Context) (events.Store, error) {
	return l.open(ctx, sqlite.Open, postgres.Open)
}

// OpenReadOnly opens a store that exists.
func (l Location) OpenReadOnly(ctx context.Context) (events.Store, error) {
	return l.open(ctx, sqlite.OpenReadOnly, postgres.OpenReadOnly)
}

func (l Location) open(ctx context.Context, file func(string) (*sqlite.Store, error), database func(context.Context, string) (*postgres.Store, error)) (events.Store, error) {
	switch l.scheme() {
	case "sqlite":
		_, path, _ := strings.Cut(string(l), ":")
		return asStore(file(strings.TrimPrefix(path, "//")))
	case "postgres", "postgresql":
		return asStore(database(ctx, string(l)))
	case "esdb", "kurrentdb":
		return asStore(esdb.Open(ctx, string(l)))
	}
	return nil, errors.New("a store's URL starts with sqlite:, postgres:// or esdb://")
}

func asStore[S events.Store](store S, err error) (events.Store, error) {
	if err != nil {
		return nil, err
	}
	return store, nil
}
