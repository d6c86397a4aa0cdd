package ledger

import (
	"path/filepath"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/projections"
)

func TestAccessEndsAndWakesItsWatchersWhileTheLogCannotBeWritten(t *testing.T) {
	t.Parallel()
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "hub.db"))
	if err != nil {
		t.Fatal(err)
	}
	l, err := Open(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	person := events.Ref{ID: "ana-id", Name: "ana"}
	err = l.Record(events.Directory, events.ByHub("run"),
		events.PersonAdded{Person: person, Profile: events.Profile{Enabled: true}},
		events.PersonEndSet{Person: person, Until: time.Now().Add(time.Second)},
	)
	if err != nil {
		t.Fatal(err)
	}
	changed := l.Changed()
	active := func(s *projections.State) bool { return s.Person("ana").Active() }
	stillActive := Get(l, active)
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}

	if stillActive {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatal("nobody was woken")
		}
	}
	if Get(l, active) {
		t.Error("the person is still active")
	}
	if l.LogEnds(events.ByHub("run")) == nil {
		t.Error("the end is said to be logged")
	}
}
