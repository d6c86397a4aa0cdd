package events_test

import (
	"path/filepath"
	"testing"

	"sitehub/events"
	"sitehub/events/sqlite"
)

func TestHasSealFindsEverySealAndNoOther(t *testing.T) {
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "log.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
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
