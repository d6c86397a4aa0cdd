package sqlite

import (
	"path/filepath"
	"testing"

	"sitehub/events/storetest"
)

func TestIndex(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "hub.db")
	opener := func(open func(string) (*Store, error)) func() storetest.IndexedStore {
		return func() storetest.IndexedStore {
			store, err := open(path)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = store.Close() })
			return store
		}
	}
	own := mustOpen(t, path)
	defer own.Close()
	exec := func(statements string) {
		if _, err := own.writer.db.Exec(statements); err != nil {
			t.Error(err)
		}
	}
	storetest.RunIndex(t, storetest.IndexedLog{
		Open: opener(Open), OpenReadOnly: opener(OpenReadOnly), Exec: exec,
		RemoveIndex: func() { exec(`DROP TABLE index_blocks; DROP TABLE index_shards`) },
	})
}
