package endpoint

import (
	"net/http"
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

func TestASessionThatHasBeenCheckedIsStillOnlyItsPersons(t *testing.T) {
	keys := newKeys(t)
	e := New(Config{Keys: keys})
	owner := projections.Caller{Person: events.Ref{ID: "owner"}}
	other := projections.Caller{Person: events.Ref{ID: "other"}}
	header := http.Header{}
	header.Set(mcpwire.HeaderSession, keys.Wrap(sessionPurpose(owner), `{"id":"one","forms":true}`))

	for range 2 {
		if got, failure := e.session(header, owner); failure != nil || got != (session{ID: "one", Forms: true}) {
			t.Errorf("its person got %+v, %v", got, failure)
		}
		if got, failure := e.session(header, other); failure == nil {
			t.Errorf("another person got %+v", got)
		}
	}
}
