// Package sqlite is the embedded event store.
package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// format is the version of the schema, kept in SQLite's user_version.
const format = 1

const schema = `
CREATE TABLE events (
	position  INTEGER PRIMARY KEY,
	category  TEXT    NOT NULL,
	stream    TEXT    NOT NULL,
	revision  INTEGER NOT NULL,
	id        TEXT    NOT NULL,
	type      TEXT    NOT NULL,
	version   INTEGER NOT NULL,
	time      INTEGER NOT NULL,
	previous  BLOB    NOT NULL,
	body_hash BLOB    NOT NULL,
	salt      BLOB,
	body      BLOB,
	UNIQUE (stream, revision)
);
CREATE INDEX events_by_category ON events (category);
CREATE TABLE passing (
	expires   INTEGER NOT NULL,
	stream    TEXT    NOT NULL,
	revision  INTEGER NOT NULL,
	id        TEXT    NOT NULL,
	type      TEXT    NOT NULL,
	version   INTEGER NOT NULL,
	time      INTEGER NOT NULL,
	previous  BLOB    NOT NULL,
	body_hash BLOB    NOT NULL,
	salt      BLOB,
	body      BLOB,
	UNIQUE (stream, revision)
);
CREATE INDEX passing_by_expiry ON passing (expires);
PRAGMA user_version = 1;`

// Store is an events.Store in one SQLite file.
type Store struct {
	readers *sql.DB
	writer  *writer // nil when read-only
}

// Open opens the file at path for reading and writing, and creates it if need be.
func Open(path string) (*Store, error) {
	// SQLite would make it readable by everyone.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	_, _ = sqlite.Fdatasync(true) // It spares each commit the file's timestamps, on the systems that have it.
	// On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore fullfsync.
	db, err := open(path, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)")
	if err != nil {
		return nil, err
	}
	w, err := newWriter(db)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	store, err := OpenReadOnly(path)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	store.writer = w
	return store, nil
}

// OpenReadOnly opens an existing file, which a hub may be writing. It needs no right to write, even to the folder.
func OpenReadOnly(path string) (*Store, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("there is no event log to read: %w", err)
	}
	store, err := openReaders(path, "mode=ro")
	if cannotShare(err) {
		return openReaders(path, "mode=ro&"+unshared(path))
	}
	return store, err
}

// cannotShare reports whether SQLite failed to make the files through which readers keep up with a writer.
// They are there while a hub runs, so this is a log that nobody has open, in a folder that cannot be written.
func cannotShare(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	const primaryCode = 0xff
	return ok && (failure.Code()&primaryCode == codes.SQLITE_CANTOPEN || failure.Code()&primaryCode == codes.SQLITE_READONLY)
}

// unshared returns the options that read a log without making any file. The copy of a running hub's folder
// has its newest events in the write-ahead log, which SQLite would pass over in an immutable database.
func unshared(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	if _, err := os.Stat(resolved + "-wal"); err != nil {
		return "immutable=1"
	}
	return "vfs=unix-none&_pragma=locking_mode(EXCLUSIVE)"
}

func openReaders(path, options string) (*Store, error) {
	db, err := open(path, options)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	found, err := formatOf(db)
	if err == nil && found == 0 {
		err = errors.New("it is not a Sitehub event log")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return &Store{readers: db}, nil
}

func open(path, options string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&" + options,
	}
	return sql.Open("sqlite", address.String())
}

func formatOf(db *sql.DB) (int, error) {
	var found int
	if err := db.QueryRow(`PRAGMA user_version`).Scan(&found); err != nil {
		return 0, err
	}
	if found > format {
		return 0, fmt.Errorf("it has format %d, and this release reads up to %d; upgrade Sitehub", found, format)
	}
	return found, nil
}

// Close implements events.Store.
func (s *Store) Close() error {
	err := s.readers.Close()
	if s.writer != nil {
		err = errors.Join(err, s.writer.db.Close())
	}
	return err
}
