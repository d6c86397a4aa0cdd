package auth

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
)

func TestRefreshesThatOverlapAreOneRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		held := b.tokens(b.consent())
		first := make(chan tokens, 1)
		go func() {
			defer close(first)
			first <- b.tokens(held.refreshForm())
		}()
		time.Sleep(refreshOverlap - 10*time.Millisecond)
		second := b.tokens(held.refreshForm())
		if got := <-first; got != second || got == held {
			t.Fatalf("from %+v they got %+v and %+v", held, got, second)
		}

		latest := b.tokens(second.refreshForm())
		b.do(http.StatusBadRequest, tokenPath, second.refreshForm())
		if b.accepts(latest) {
			t.Error("a refresh that came after the answer was not taken for reuse")
		}
	})
}

func TestNoRefreshOutlivesTheLimitOnOwnTokens(t *testing.T) {
	const day = 24 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		change := func(decide ledger.Decision) {
			_, err := b.config.Ledger.Change(events.Directory, events.ByHub("test"), decide)
			check(t, err)
		}
		limit := func(days int) { change(manage.Apply(manage.Fleet{Settings: &manage.Settings{OwnTokenDays: &days}})) }
		wantLife := func(when string, want time.Duration) {
			t.Helper()
			connection := b.Connections("")[0]
			if life := connection.Expires.Sub(connection.Connected); (life - want).Abs() > time.Minute {
				t.Errorf("%s, the connection lasts %v, want %v", when, life, want)
			}
		}

		limit(2)
		b.signIn()
		held := b.tokens(b.consent())
		wantLife("at first", 2*day)
		time.Sleep(2 * time.Minute)
		held = b.tokens(held.refreshForm())
		wantLife("after a refresh", 2*day)

		change(manage.ChangePerson(manage.PersonEntry{Name: "ana", Console: new("administrator")}))
		b.tokens(held.refreshForm())
		wantLife("for an administrator", refreshLife+2*time.Minute)
	})
}
