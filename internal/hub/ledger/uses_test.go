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
		open := func() *Ledger {
			l, err := Open(t.Context(), store)
			if err != nil {
				t.Fatal(err)
			}
			return l
		}

		node := open()
		began := time.Now()
		for range 90 {
			node.NoteUse("busy")
			if err := node.SaveUses(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
		}
		if last, err := store.Last(t.Context(), usesStream(began, 0)); err != nil || last.Revision != 2 {
			t.Errorf("90 uses in two hours made %d events: %v", last.Revision, err)
		}
		listsAndCloses := func(l *Ledger, want time.Duration) {
			defer l.Close()
			if uses, err := l.LastUses(t.Context()); err != nil || len(uses) != 1 || uses["busy"].Sub(began) != want {
				t.Errorf("the uses are %v, %v; want one %v after %v", uses, err, want, began)
			}
		}
		listsAndCloses(node, 89*time.Minute)
		time.Sleep(70 * 24 * time.Hour) // with no ledger open, which would poll all the while
		listsAndCloses(open(), time.Hour)
	})
}
