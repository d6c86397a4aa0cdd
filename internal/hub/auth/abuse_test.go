package auth

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

func TestACodeReusedBeforeItConnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		form := b.consent()
		code := form.Get("code")
		given, err := codes.read(t.Context(), b.config.Ledger, code)
		check(t, err)
		check(t, codes.spend(b.config.Ledger, code))
		b.do(http.StatusBadRequest, tokenPath, form)
		if _, err := b.connect(t.Context(), code, given); err == nil || len(b.Connections("")) > 0 {
			t.Errorf("the first exchange went through: %v", err)
		}
	})
}

func TestConsentsArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		asked := b.config.Keys.Wrap(askPurpose(Visitor{secret: b.cookies[0].Value}), string(rawjson.Encode(ask{Redirect: "http://localhost/cb"})))
		form := url.Values{"ask": {asked}, "decision": {"allow"}, "access": {"read-only"}}
		for range 60 {
			b.do(http.StatusSeeOther, authorizePath, form)
		}
		b.do(http.StatusTooManyRequests, authorizePath, form)
	})
}

func TestAnUnknownCredentialEventStopsTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		held := b.tokens(b.consent())
		later := events.Event{Header: events.Header{Type: "FromALaterRelease", Version: 1}, Body: []byte("{}")}
		check(t, b.config.Ledger.Log.Append(events.Credentials, events.AnyRevision, later))
		if check(t, b.config.Ledger.CatchUp()); b.accepts(held) {
			t.Error("the token is accepted")
		}
	})
}

func TestAFailingProviderIsSeldomAsked(t *testing.T) {
	var asked atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer provider.Close()
	s := New(Config{Options: Options{Provider: &Provider{Issuer: provider.URL}}, Logger: quiet})
	for range 100 {
		if s.leaveForProvider(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, ssoPath, nil)) == nil {
			t.Fatal("no error")
		}
	}
	if n := asked.Load(); n == 0 || n > 30 {
		t.Errorf("the provider was asked %d times", n)
	}
}

func TestVerifiedBelongsToItsAddress(t *testing.T) {
	one, other, yes := rawjson.String("one@example.com"), rawjson.String("other@example.com"), rawjson.Value("true")
	for i, c := range []struct {
		token, info claims
		want        string
	}{
		{claims{"email": one}, claims{"email": other, "email_verified": yes}, ""},
		{claims{"email_verified": yes}, claims{"email": other}, ""},
		{claims{"email": one}, claims{"email": one, "email_verified": yes}, "one@example.com"},
		{claims{}, claims{"email": other, "email_verified": yes}, "other@example.com"},
	} {
		if got := new(Provider).testimony("id", c.token.over(c.info)).Email; got != c.want {
			t.Errorf("case %d: %q, want %q", i, got, c.want)
		}
	}
}
