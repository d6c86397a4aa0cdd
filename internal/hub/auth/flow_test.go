package auth

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
)

const hubURL = "https://hub.example"

var quiet = slog.New(slog.DiscardHandler)

// A bench is a Service with one browser, for the tests that need a fake network or a fake clock.
type bench struct {
	*Service
	t       *testing.T
	mux     *http.ServeMux
	cookies []*http.Cookie
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// started is the real time, which SQLite goes by.
var started = time.Now().Round(0)

// newBench is for use within synctest.Test.
func newBench(t *testing.T) *bench {
	time.Sleep(time.Until(started.Add(time.Hour)))
	dir := t.TempDir()
	check(t, keyring.Create(dir))
	keys, err := keyring.Open(dir)
	check(t, err)
	store, err := stores.In(dir, "").Open(t.Context())
	check(t, err)
	l, err := ledger.Open(t.Context(), store)
	check(t, err)
	t.Cleanup(func() {
		l.Close()
		check(t, store.Close())
	})
	_, err = l.Change(events.Directory, events.ByHub("test"), manage.AddPerson(manage.PersonEntry{Name: "ana"}))
	check(t, err)
	b := &bench{t: t, mux: http.NewServeMux(), Service: New(Config{
		Origin: Origin{URL: hubURL}, Ledger: l, Keys: keys, Admin: &admin.Admin{}, Logger: quiet,
		ClientAddress: func(r *http.Request) string { return r.RemoteAddr },
	})}
	b.fetcher = publish(t, serving(document+"}"))
	for pattern, handler := range b.Routes() {
		b.mux.Handle(pattern, handler)
	}
	return b
}

// do makes a POST if there is a form, and fails the test unless it gets a status.
func (b *bench) do(status int, target string, form url.Values) *httptest.ResponseRecorder {
	b.t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, strings.NewReader(form.Encode()))
	if form != nil {
		r.Method, r.Header = http.MethodPost, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {hubURL}}
	}
	for _, cookie := range b.cookies {
		r.AddCookie(cookie)
	}
	if b.mux.ServeHTTP(w, r); w.Code != status {
		b.t.Fatalf("%s: status %d, want %d\n%s", target, w.Code, status, w.Body)
	}
	return w
}

func (b *bench) link(issue func(events.Cause, string) (Link, error)) string {
	link, err := issue(events.ByHub("test"), "ana")
	check(b.t, err)
	return link.URL
}

func (b *bench) signIn() {
	b.cookies = b.do(http.StatusSeeOther, b.link(b.SignInLink), nil).Result().Cookies()
}

var (
	verifier     = oauth2.GenerateVerifier()
	authorizeURL = authorizePath + "?" + url.Values{
		"response_type": {"code"}, "client_id": {documentURL}, "redirect_uri": {"http://localhost:4000/cb"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode()
)

// consent returns the form that exchanges a new code.
func (b *bench) consent() url.Values {
	page := b.do(http.StatusOK, authorizeURL, nil).Body.String()
	if !strings.Contains(page, "<dd>example.com</dd>") {
		b.t.Errorf("the page does not name the publisher:\n%s", page)
	}
	asked := regexp.MustCompile(`name="ask" value="(.*?)"`).FindStringSubmatch(page)[1]
	back, err := b.do(http.StatusSeeOther, authorizePath, url.Values{"ask": {asked}, "decision": {"allow"}, "access": {"read-only"}}).Result().Location()
	check(b.t, err)
	return url.Values{"grant_type": {"authorization_code"}, "client_id": {documentURL}, "code": {back.Query().Get("code")}, "code_verifier": {verifier}}
}

func (b *bench) tokens(form url.Values) tokens {
	b.t.Helper()
	held, err := rawjson.Decode[tokens](b.do(http.StatusOK, tokenPath, form).Body.Bytes())
	check(b.t, err)
	return held
}

func (t tokens) refreshForm() url.Values {
	return url.Values{"grant_type": {"refresh_token"}, "client_id": {documentURL}, "refresh_token": {t.Refresh}}
}

func (b *bench) accepts(held tokens) bool {
	_, err := b.config.Ledger.Bearer(held.Access, hubURL+"/mcp")
	return err == nil
}

func TestConnectingByDocument(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		published := b.fetcher
		var dialled *[]string
		b.fetcher, dialled = fakeFetcher(publicAddress)
		if b.do(http.StatusSeeOther, authorizeURL, nil); len(*dialled) > 0 {
			t.Error("a stranger made the hub fetch")
		}
		b.fetcher = published
		b.signIn()
		if !b.accepts(b.tokens(b.tokens(b.consent()).refreshForm())) {
			t.Error("the token is refused")
		}
		if all := b.Connections(""); len(all) != 1 || all[0].Assistant != "Desk" || b.Disconnect(events.ByHub("test"), "someone else", all[0].ID) == nil {
			t.Errorf("the connections are %+v, or anyone may end them", all)
		}
	})
}

func TestEverythingExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		held, code, signInLink, passwordLink := b.tokens(b.consent()), b.consent(), b.link(b.SignInLink), b.link(b.PasswordLink)
		began := time.Now()
		after := func(d time.Duration) { time.Sleep(time.Until(began.Add(d + time.Second))) }

		after(5 * time.Minute)
		b.do(http.StatusBadRequest, tokenPath, code)
		wasAccepted := b.accepts(held)
		if after(time.Hour); !wasAccepted || b.accepts(held) {
			t.Error("the access token did not last an hour")
		}
		b.do(http.StatusGone, signInLink, nil)
		b.do(http.StatusOK, authorizeURL, nil)
		after(12 * time.Hour)
		b.do(http.StatusSeeOther, authorizeURL, nil)
		b.do(http.StatusOK, passwordLink, nil)
		after(24 * time.Hour)
		b.do(http.StatusGone, passwordLink, nil)
	})
}

func TestARefreshLoopIsSlowedAndKeepsItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.signIn()
		held := b.tokens(b.consent())
		for range 31 {
			held = b.tokens(held.refreshForm())
		}
		b.do(http.StatusTooManyRequests, tokenPath, held.refreshForm())
		time.Sleep(time.Minute)
		b.tokens(held.refreshForm())
	})
}
