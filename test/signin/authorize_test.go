package signin

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestDiscovery(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	names := []string{hub.URL}
	if len(hub.Nodes) == 0 { // a hub on loopback answers to either name
		names = append(names, strings.Replace(hub.URL, "127.0.0.1", "localhost", 1))
	}
	for _, origin := range names {
		metadata := origin + "/.well-known/oauth-protected-resource/mcp"
		challenge := send(t, http.DefaultClient, http.MethodPost, origin+"/mcp", "{}").is(http.StatusUnauthorized).Header.Get("WWW-Authenticate")
		rig.Contains(t, challenge, `resource_metadata="`+metadata+`"`)
		for _, address := range []string{metadata, strings.TrimSuffix(metadata, "/mcp")} {
			get(t, http.DefaultClient, address).is(http.StatusOK, `"resource":"`+origin+`/mcp"`, `"authorization_servers":["`+origin+`"]`)
		}
		server := get(t, http.DefaultClient, origin+"/.well-known/oauth-authorization-server").is(http.StatusOK,
			`"issuer":"`+origin+`"`, `"code_challenge_methods_supported":["S256"]`, `"client_id_metadata_document_supported":true`)
		rig.Contains(t, server.Header.Get("Access-Control-Allow-Origin"), "*")
	}
	send(t, http.DefaultClient, http.MethodOptions, hub.URL+"/oauth/token", "").is(http.StatusNoContent)
}

func TestRegistration(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	for metadata, code := range map[string]string{
		`[]`:                    "invalid_client_metadata",
		`{"redirect_uris": 1}`:  "invalid_client_metadata",
		`{"client_name": "x"}`:  "invalid_redirect_uri",
		redirectingTo("/there"): "invalid_redirect_uri",
		redirectingTo(callback, "http://assistant.example/"):                                       "invalid_redirect_uri",
		redirectingTo(slices.Repeat([]string{callback}, 11)...):                                    "invalid_redirect_uri",
		redirectingTo(callback + strings.Repeat("x", 2048)):                                        "invalid_redirect_uri",
		redirectingTo(callback + strings.Repeat("x", 16<<10)):                                      "16 KiB",
		`{"redirect_uris": ["` + callback + `"], "token_endpoint_auth_method": "private_key_jwt"}`: "invalid_client_metadata",
	} {
		tryRegister(hub, metadata).is(http.StatusBadRequest, code)
	}

	before := len(hub.Events("--stream", "credentials"))
	rig.Eventually(t, "a flood of registrations is refused", func() bool {
		for range 20 {
			if answer := tryRegister(hub, redirectingTo(callback)); answer.StatusCode != http.StatusCreated {
				return answer.is(http.StatusTooManyRequests).Header.Get("Retry-After") != ""
			}
		}
		return false
	})
	if after := len(hub.Events("--stream", "credentials")); after != before {
		t.Errorf("strangers added %d events", after-before)
	}
}

func TestAuthorization(t *testing.T) {
	t.Parallel()
	shared := rig.NewHub(t)
	ana := shared.SignedIn("ana")

	t.Run("a stranger signs in first, and comes back", func(t *testing.T) {
		a := newApp(in(t, shared))
		next := get(t, rig.Visitor(), a.authorizeURL()).leadsTo()
		if next.Path != "/signin" || shared.URL+next.Query().Get("next") != a.authorizeURL() {
			t.Errorf("sent to %s", next)
		}
	})

	t.Run("loopback takes any port, beside an app scheme and HTTPS", func(t *testing.T) {
		a := register(in(t, shared), redirectingTo("cursor://anysphere.cursor-mcp/oauth/callback", callback+"?app=1", "http://127.0.0.1/cb", "http://localhost/cb"))
		for _, redirect := range []string{"http://127.0.0.1:33418/cb", "http://localhost:50123/cb", "cursor://anysphere.cursor-mcp/oauth/callback", callback + "?app=1"} {
			back := allow(t, ana, a.authorizeURL("redirect_uri", redirect), events.ReadOnly)
			if query := back.Query(); !strings.HasPrefix(back.String(), redirect) || query.Get("state") != "a state & more" || query.Get("iss") != shared.URL {
				t.Errorf("%s was answered at %s", redirect, back)
			}
			a.exchange(back.Query().Get("code"), "redirect_uri", redirect).is(http.StatusOK)
		}
	})

	t.Run("a doubtful client or redirect gets a page and no redirect", func(t *testing.T) {
		a := newApp(in(t, shared))
		get(t, ana, a.authorizeURL("redirect_uri", callback+"/more")).is(http.StatusBadRequest, "has not registered")
		get(t, ana, a.authorizeURL("redirect_uri", "http://127.0.0.1:1/callback")).is(http.StatusBadRequest, "has not registered")
		get(t, ana, a.authorizeURL("client_id", "f"+a.ID[1:])).is(http.StatusBadRequest, "does not know")
	})

	t.Run("other faults go back only to a client on loopback", func(t *testing.T) {
		const local = "http://127.0.0.1/cb"
		a := register(in(t, shared), redirectingTo(callback, local))
		for address, code := range map[string]string{
			a.authorizeURL("code_challenge", ""):                    "invalid_request",
			a.authorizeURL("code_challenge", "short"):               "invalid_request",
			a.authorizeURL("code_challenge_method", ""):             "invalid_request",
			a.authorizeURL("code_challenge_method", "plain"):        "invalid_request",
			a.authorizeURL() + "&scope=a&scope=b":                   "invalid_request",
			a.authorizeURL("response_type", "token"):                "unsupported_response_type",
			a.authorizeURL("resource", "https://other.example/mcp"): "invalid_target",
			a.authorizeURL("resource", shared.URL+"/api/v1/people"): "invalid_target",
		} {
			get(t, ana, address).is(http.StatusBadRequest, code)
			address = strings.Replace(address, url.QueryEscape(callback), url.QueryEscape(local), 1)
			if back := get(t, ana, address).leadsTo().Query(); back.Get("error") != code || back.Has("code") || back.Get("state") == "" {
				t.Errorf("%s: got %v, want %s", address, back, code)
			}
		}
	})

	t.Run("consent is the person's own", func(t *testing.T) {
		hub := in(t, shared)
		page := get(t, ana, newApp(hub).authorizeURL("scope", "mcp:read")).is(http.StatusOK, "assistant.example", "Operators")
		if strings.Contains(page.text, "read-write") {
			t.Error("writing is offered to a client that asked only to read")
		}
		form, address := url.Values{"ask": {page.field("ask")}, "decision": {"allow"}, "access": {"read-only"}}, hub.URL+"/oauth/authorize"
		post(t, ana, address, form, "Origin", "https://other.example").is(http.StatusForbidden, "own pages")
		post(t, hub.SignedIn("bob"), address, form).is(http.StatusForbidden, "another sign-in")
		for _, access := range []string{"read-write", "admin", ""} {
			post(t, ana, address, with(form, "access", access)).is(http.StatusBadRequest)
		}
		if back := post(t, ana, address, with(form, "decision", "deny")).leadsTo().Query(); back.Get("error") != "access_denied" || back.Has("code") {
			t.Errorf("a no gave %v", back)
		}
	})

	t.Run("a code needs its verifier, client, redirect and resource, and works once", func(t *testing.T) {
		hub := in(t, shared)
		a := newApp(hub)
		code := a.code(ana, events.ReadOnly)
		for _, wrong := range [][3]string{
			{"code_verifier", "", "invalid_grant"},
			{"code_verifier", strings.Repeat("a", 43), "invalid_grant"},
			{"client_id", newApp(hub).ID, "invalid_grant"},
			{"redirect_uri", callback + "/more", "invalid_grant"},
			{"code", code + "A", "invalid_grant"},
			{"resource", "https://other.example/mcp", "invalid_target"},
			{"grant_type", "password", "unsupported_grant_type"},
		} {
			a.exchange(code, wrong[0], wrong[1]).is(http.StatusBadRequest, fmt.Sprintf(`"error":%q`, wrong[2]))
		}
		held := a.exchange(code).tokens()
		ping(hub, held.Access).is(http.StatusOK)
		a.exchange(code).is(http.StatusBadRequest, "used before")
		ping(hub, held.Access).is(http.StatusUnauthorized, "revoked")
	})

	t.Run("a client that asked for a secret has to send it", func(t *testing.T) {
		a := register(in(t, shared), `{"redirect_uris": ["`+callback+`"], "token_endpoint_auth_method": "client_secret_basic"}`)
		code := a.code(ana, events.ReadOnly, "redirect_uri", "", "resource", "")
		a.exchange(code, "client_secret", "").is(http.StatusUnauthorized, "invalid_client")
		basic := &http.Request{Header: http.Header{}}
		basic.SetBasicAuth(a.ID, a.Secret)
		form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {a.verifier}}
		post(t, http.DefaultClient, shared.URL+"/oauth/token", form, "Authorization", basic.Header.Get("Authorization")).is(http.StatusOK)
	})
}
