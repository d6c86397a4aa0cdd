package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/events/storetest"
)

func mustOpen(t *testing.T, path string) *Store {
	t.Helper()
	store, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Log {
		path := filepath.Join(t.TempDir(), "odd ?#% name.db")
		return storetest.Log{
			Open: func() events.Store { return mustOpen(t, path) },
			Cut:  func() func() { return lock(t, path) },
		}
	})
}

// lock takes the file's write lock, as another process might.
func lock(t *testing.T, path string) (unlock func()) {
	other := mustOpen(t, path)
	tx, err := other.writer.db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(tx.Rollback(), other.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestFilesThatAreNotThisFormatAreRefused(t *testing.T) {
	dir := t.TempDir()
	newer := mustOpen(t, filepath.Join(dir, "newer.db"))
	if _, err := newer.writer.db.Exec(`PRAGMA user_version = 99`); err != nil {
		t.Fatal(err)
	}
	newer.Close()
	if err := os.WriteFile(filepath.Join(dir, "text.db"), []byte(strings.Repeat("not SQLite\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"newer.db": "upgrade Sitehub", "text.db": "not a database"} {
		if _, err := Open(filepath.Join(dir, file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestCommitsAreSyncedThroughTheDrivesCache(t *testing.T) {
	store := mustOpen(t, filepath.Join(t.TempDir(), "hub.db"))
	defer store.Close()
	for pragma, want := range map[string]int{"synchronous": 2, "fullfsync": 1} {
		var got int
		if err := store.writer.db.QueryRow(`PRAGMA ` + pragma).Scan(&got); err != nil || got != want {
			t.Errorf("%s is %d (%v), want %d", pragma, got, err, want)
		}
	}
}
