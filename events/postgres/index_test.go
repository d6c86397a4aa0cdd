package postgres

import (
	"testing"

	"sitehub/events/index"
	"sitehub/events/storetest"
)

func indexContract(t *testing.T, url string) {
	own := mustOpen(t, url)
	exec := func(statements string) {
		if _, err := own.readers.exec(t.Context(), `SET LOCAL search_path = sitehub;`+statements); err != nil {
			t.Error(err)
		}
	}
	storetest.RunIndex(t, storetest.IndexedLog{
		Open: func() storetest.IndexedStore { return mustOpen(t, url) },
		OpenReadOnly: func() storetest.IndexedStore {
			store, err := OpenReadOnly(t.Context(), url)
			must(t, err)
			t.Cleanup(func() { _ = store.Close() })
			return store
		},
		Exec:        exec,
		RemoveIndex: func() { exec(`DROP TABLE index_blocks, index_shards; DROP PROCEDURE put_block`) },
	})
}

func readerFromBeforeTheIndex(t *testing.T, url string) {
	own := mustOpen(t, url)
	must(t, add(t, own, "directory", 1))
	mustExec(t, own, `CREATE ROLE early_reader; GRANT USAGE ON SCHEMA sitehub TO early_reader;
		GRANT SELECT ON sitehub.log, sitehub.events, sitehub.passing, sitehub.index_blocks TO early_reader`)
	config, err := parse(url)
	must(t, err)
	config.ConnConfig.RuntimeParams["role"] = "early_reader"
	reader, err := open(t.Context(), config, false)
	must(t, err)
	defer reader.Close()
	if extent, err := reader.Extent(t.Context()); err != nil || extent != (index.Extent{}) {
		t.Errorf("a reader who may not read all of the index sees %+v (%v), and so would not scan", extent, err)
	}
}
