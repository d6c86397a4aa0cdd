package auth

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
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
