package signin

import (
	"net/http"
	"net/url"
	"testing"

	"golang.org/x/oauth2"

	"sitehub/events"
	"sitehub/internal/hub/auth"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// callback is never visited: tests read the redirect to it.
const callback = "https://assistant.example/callback"

// An app is an OAuth client that does each step by hand.
type app struct {
	t        testing.TB
	hub      *rig.Hub
	verifier string
	ID       string `json:"client_id"`
	Secret   string `json:"client_secret"`
}

type tokens struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
	ExpiresIn int    `json:"expires_in"`
}

func tryRegister(hub *rig.Hub, metadata string) reply {
	hub.T.Helper()
	return send(hub.T, http.DefaultClient, http.MethodPost, hub.URL+"/oauth/register", metadata, "Content-Type", "application/json")
}

func register(hub *rig.Hub, metadata string) app {
	hub.T.Helper()
	a := rig.Decode[app](hub.T, []byte(tryRegister(hub, metadata).is(http.StatusCreated).text))
	a.t, a.hub, a.verifier = hub.T, hub, oauth2.GenerateVerifier()
	return a
}

func redirectingTo(redirects ...string) string {
	return `{"client_name": "Test app", "redirect_uris": ` + string(rawjson.Encode(redirects)) + `}`
}

func newApp(hub *rig.Hub) app {
	hub.T.Helper()
	return register(hub, redirectingTo(callback))
}

func (a app) authorizeURL(changes ...string) string {
	return a.hub.URL + "/oauth/authorize?" + with(url.Values{
		"response_type": {"code"}, "client_id": {a.ID}, "redirect_uri": {callback}, "state": {"a state & more"}, "resource": {a.hub.URL + "/mcp"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(a.verifier)}, "code_challenge_method": {"S256"},
	}, changes...).Encode()
}

// allow fills in the consent page at an address, and returns where the browser is sent.
func allow(t testing.TB, browser *http.Client, address string, access events.Access) *url.URL {
	t.Helper()
	page := get(t, browser, address).is(http.StatusOK)
	form := url.Values{"ask": {page.field("ask")}, "decision": {"allow"}, "access": {string(access)}}
	return post(t, browser, "http://"+page.Request.URL.Host+"/oauth/authorize", form).leadsTo()
}

func (a app) code(browser *http.Client, access events.Access, changes ...string) string {
	a.t.Helper()
	return allow(a.t, browser, a.authorizeURL(changes...), access).Query().Get("code")
}

func (a app) post(path string, form url.Values, changes ...string) reply {
	a.t.Helper()
	return post(a.t, http.DefaultClient, a.hub.URL+path, with(with(form, "client_id", a.ID, "client_secret", a.Secret), changes...))
}

func (a app) exchange(code string, changes ...string) reply {
	a.t.Helper()
	return a.post("/oauth/token", url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {a.verifier}, "redirect_uri": {callback}, "resource": {a.hub.URL + "/mcp"},
	}, changes...)
}

func (a app) refresh(held tokens, changes ...string) reply {
	a.t.Helper()
	return a.post("/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {held.Refresh}}, changes...)
}

func (a app) connect(browser *http.Client, access events.Access) tokens {
	a.t.Helper()
	return a.exchange(a.code(browser, access)).tokens()
}

func (r reply) tokens() tokens {
	r.t.Helper()
	return rig.Decode[tokens](r.t, []byte(r.is(http.StatusOK).text))
}

// ping sends /mcp a request with a bearer token.
func ping(hub *rig.Hub, token string) reply {
	hub.T.Helper()
	return send(hub.T, http.DefaultClient, http.MethodPost, hub.URL+"/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`,
		"Authorization", "Bearer "+token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
}

func connections(hub *rig.Hub, assistant string) (found []auth.Connection) {
	hub.T.Helper()
	for _, c := range rig.Decode[[]auth.Connection](hub.T, []byte(hub.Do("assistants", "list", "--json"))) {
		if c.Assistant == assistant {
			found = append(found, c)
		}
	}
	return found
}
