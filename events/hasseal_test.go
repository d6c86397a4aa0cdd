package events_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"sitehub/events"
	"sitehub/events/sqlite"
)

func newStore(t *testing.T) events.Store {
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "log.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestASealThatLosesARaceStillCoversWhatWasLogged(t *testing.T) {
	store := newStore(t)
	log, rival := events.NewLog(store), events.NewLog(store)
	defer log.Close()
	defer rival.Close()
	by := events.ByHub("run")
	if err := log.Append(events.Nodes, events.AnyRevision, events.Encode(by, events.RunStopped{})); err != nil {
		t.Fatal(err)
	}
	countAsNote := func(count int64, _ events.Hash) (string, error) { return fmt.Sprint(count), nil }
	letRivalWin := sync.OnceFunc(func() {
		if _, err := rival.Seal(t.Context(), by, countAsNote); err != nil {
			t.Fatal(err)
		}
	})
	note, err := log.Seal(t.Context(), by, func(count int64, root events.Hash) (string, error) {
		letRivalWin()
		return countAsNote(count, root)
	})
	if note != "1" || err != nil {
		t.Errorf("the checkpoint is over %q events of 1: %v", note, err)
	}
}

func TestHasSealFindsEverySealAndNoOther(t *testing.T) {
	store := newStore(t)
	log := events.NewLog(store)
	defer log.Close()
	has := func(count int64, root events.Hash) bool {
		found, err := events.HasSeal(t.Context(), store, count, root)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	if has(1, events.Hash{}) {
		t.Error("an empty log has a seal")
	}
	by := events.ByHub("run")
	roots := map[int64]events.Hash{}
	for range 20 {
		if err := log.Append(events.Nodes, events.AnyRevision, events.Encode(by, events.RunStopped{})); err != nil {
			t.Fatal(err)
		}
		_, err := log.Seal(t.Context(), by, func(count int64, root events.Hash) (string, error) {
			roots[count] = root
			return "note", nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for count := range int64(45) {
		root, sealed := roots[count]
		if has(count, root) != sealed || has(count, events.Hash{1}) {
			t.Errorf("wrong for %d events, which are sealed: %t", count, sealed)
		}
	}
}
