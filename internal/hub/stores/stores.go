// Package stores opens the event store that a command line names.
package stores

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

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

// Path is that of a SQLite file.
func (l Location) Path() string {
	_, path, _ := strings.Cut(string(l), ":")
	return strings.TrimPrefix(path, "//")
}

// OpenLocked is Open for a hub. It keeps every other hub off a store that cannot be shared: a hub
// does not look for another's writes there, so it would miss a revocation. release also closes the store.
func (l Location) OpenLocked(ctx context.Context) (_ events.Store, release func() error, _ error) {
	store, err := l.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if l.Shared() {
		return store, store.Close, nil
	}
	unlock, err := l.lock()
	if err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	return store, func() error { return errors.Join(store.Close(), unlock()) }, nil
}

// lock takes a file beside the log. A lock on the log itself would collide with SQLite's own.
func (l Location) lock() (unlock func() error, err error) {
	path, err := filepath.EvalSymlinks(l.Path())
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another hub is already running on %s; stop it, or move to a store that nodes can share", path)
	}
	return lock.Close, nil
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
		return asStore(file(l.Path()))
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
