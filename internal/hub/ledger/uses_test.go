package ledger

import (
	"testing"
	"testing/synctest"
	"time"

	"sitehub/internal/hub/stores"
)

// realNow is the time that SQLite expires passing events by.
var realNow = time.Now().Round(0)

func TestUsesAreSavedOnceAnHourAndReadOnEveryNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(realNow.Truncate(24 * time.Hour).Add(24 * time.Hour)))
		store, err := stores.In(t.TempDir(), "").Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		var nodes [2]*Ledger
		for i := range nodes {
			if nodes[i], err = Open(t.Context(), store); err != nil {
				t.Fatal(err)
			}
			defer nodes[i].Close()
		}

		began := time.Now()
		for range 90 {
			nodes[0].NoteUse("busy")
			if err := nodes[0].SaveUses(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
		}
		if last, err := store.Last(t.Context(), usesStream(began, 0)); err != nil || last.Revision != 2 {
			t.Errorf("90 uses in two hours made %d events: %v", last.Revision, err)
		}
		time.Sleep(70 * 24 * time.Hour)
		for i, want := range []time.Duration{89 * time.Minute, time.Hour} {
			if uses, err := nodes[i].LastUses(t.Context()); err != nil || len(uses) != 1 || uses["busy"].Sub(began) != want {
				t.Errorf("node %d has %v, %v; want a use %v after %v", i, uses, err, want, began)
			}
		}
	})
}
