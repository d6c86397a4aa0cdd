package signin

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTokens(t *testing.T) {
	t.Parallel()
	shared := rig.NewHub(t)
	ana := shared.SignedIn("ana")

	t.Run("access is what the person chose, at /mcp alone", func(t *testing.T) {
		hub, server := in(t, shared), rig.NewServer(t)
		server.Tool("set_level", false, func(context.Context, rig.ToolCall) string { return "set" })
		hub.NewSite("east-lab", server.Settings())
		a := newApp(hub)
		reader, writer := a.connect(ana, events.ReadOnly), a.connect(ana, events.ReadWrite)
		if reader.Scope != "mcp:read" || writer.Scope != "mcp:read mcp:write" || reader.ExpiresIn != 3600 {
			t.Errorf("got %+v and %+v", reader, writer)
		}
		reader = a.refresh(reader, "scope", "mcp:read mcp:write").tokens()
		rig.Contains(t, hub.Connect(reader.Access, false).Call("set_level", `{"site": "east-lab"}`).Text(), "permission_denied")
		if answer := hub.Connect(writer.Access, false).Call("set_level", `{"site": "east-lab"}`).Text(); answer != "set" {
			t.Errorf("the write answered %q", answer)
		}

		administrator := a.connect(hub.SignedIn("admin"), events.ReadWrite)
		get(t, http.DefaultClient, hub.URL+"/api/v1/people", "Authorization", "Bearer "+administrator.Access).is(http.StatusForbidden)
		ping(hub, writer.Refresh).is(http.StatusUnauthorized)
		a.refresh(tokens{Refresh: writer.Access}).is(http.StatusBadRequest, "invalid_grant")
	})

	t.Run("reuse of any earlier refresh token ends the connection", func(t *testing.T) {
		hub := in(t, shared)
		a := newApp(hub)
		for refreshes := 1; refreshes <= 2; refreshes++ {
			first := a.connect(ana, events.ReadOnly)
			latest := first
			for range refreshes {
				previous := latest
				if latest = a.refresh(previous).tokens(); latest.Refresh == previous.Refresh || latest.Access == previous.Access {
					t.Fatal("the tokens did not rotate")
				}
				ping(hub, previous.Access).is(http.StatusOK) // a request that was under way
			}
			// Neither of these proves a theft, so neither may cost the person their connection.
			a.refresh(tokens{Refresh: first.Refresh + "A"}).is(http.StatusBadRequest, "invalid_grant")
			newApp(hub).refresh(first).is(http.StatusBadRequest, "invalid_grant")
			ping(hub, latest.Access).is(http.StatusOK)

			a.refresh(first).is(http.StatusBadRequest, "invalid_grant", "used before")
			ping(hub, latest.Access).is(http.StatusUnauthorized, "revoked")
			a.refresh(latest).is(http.StatusBadRequest, "invalid_grant")
		}
	})

	t.Run("either token revokes both", func(t *testing.T) {
		hub := in(t, shared)
		a := newApp(hub)
		for _, pick := range []func(tokens) string{func(h tokens) string { return h.Access }, func(h tokens) string { return h.Refresh }} {
			held := a.connect(ana, events.ReadOnly)
			newApp(hub).post("/oauth/revoke", url.Values{"token": {pick(held)}}).is(http.StatusOK)
			ping(hub, held.Access).is(http.StatusOK)
			a.post("/oauth/revoke", url.Values{"token": {pick(held)}}).is(http.StatusOK)
			ping(hub, held.Access).is(http.StatusUnauthorized)
			a.refresh(held).is(http.StatusBadRequest, "invalid_grant")
		}
	})

	t.Run("disabling a person stops their browser, codes and tokens", func(t *testing.T) {
		hub := in(t, shared)
		a, bob := newApp(hub), hub.SignedIn("bob")
		held, code := a.connect(bob, events.ReadOnly), a.code(bob, events.ReadOnly)
		hub.Apply("people: [{name: bob, enabled: false}]")
		ping(hub, held.Access).is(http.StatusUnauthorized, "disabled")
		a.refresh(held).is(http.StatusBadRequest, "disabled")
		a.exchange(code).is(http.StatusBadRequest, "invalid_grant")
		if signedIn(t, hub, bob) {
			t.Error("bob is still signed in")
		}
		hub.Apply("people: [{name: bob, enabled: true}]")
		if signedIn(t, hub, bob) {
			t.Error("enabling bob signed him in again")
		}
	})

	t.Run("a fifty-first connection ends the idlest", func(t *testing.T) {
		hub := in(t, shared)
		hub.Apply("people: [{name: cy}]")
		a, cy := register(hub, `{"client_name": "Many", "redirect_uris": ["`+callback+`"]}`), hub.SignedIn("cy")
		busy, idle := a.connect(cy, events.ReadOnly), a.connect(cy, events.ReadOnly)
		busy = a.refresh(busy).tokens()
		for range 49 {
			a.connect(cy, events.ReadOnly)
		}
		ping(hub, busy.Access).is(http.StatusOK)
		ping(hub, idle.Access).is(http.StatusUnauthorized)
		if n := len(connections(hub, "Many")); n != 50 {
			t.Errorf("%d connections", n)
		}
	})
}

func TestRestart(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	if len(hub.Nodes) > 0 {
		t.Skip("it moves one node's data folder to another URL")
	}
	a, ana := newApp(hub), hub.SignedIn("ana")
	held, code := a.connect(ana, events.ReadOnly), a.code(ana, events.ReadOnly)
	link := hub.Do("password", "link", "bob")
	setPassword(t, rig.Visitor(), link, password).is(http.StatusSeeOther)
	hub.Kill()
	kept := []byte(hub.Log())

	stored, _ := filepath.Glob(filepath.Join(hub.Dir, "hub.db*"))
	for _, file := range stored {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, data...)
	}
	log := string(kept)
	rig.Contains(t, log, "$argon2id$v=19$m=19456,t=2,p=1$")
	address, _ := url.Parse(link)
	for _, secret := range []string{held.Access, held.Refresh, code, password, address.Query().Get("code"), ana.Jar.Cookies(address)[0].Value} {
		if strings.Contains(log, secret) {
			t.Errorf("the store or the hub's output holds the secret %s", secret)
		}
	}

	hub.Start()
	held = a.refresh(held).tokens()
	a.exchange(code).is(http.StatusOK)
	if !signedIn(t, hub, ana) {
		t.Error("a restart signed ana out")
	}
	hub.Stop()

	rig.Start(t, hub.Command("serve", "--listen", strings.TrimPrefix(hub.URL, "http://"), "--public-url", "https://moved.example")).Await("the hub is ready")
	ping(hub, held.Access).is(http.StatusUnauthorized, "issued for "+hub.URL+"/mcp")
	a.refresh(held).is(http.StatusBadRequest, "issued for")
}

// Each request of this test goes to the next of three nodes.
func TestSeveralNodes(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	hub := rig.NewCluster(t, 3, provider.flags("--oidc-role", "ops=Operators", "--refresh-grace", "1m")...)

	browser := rig.Visitor()
	setPassword(t, rig.Visitor(), hub.Do("password", "link", "ana"), password).is(http.StatusSeeOther)
	signIn(hub, browser, "ana", password).is(http.StatusSeeOther)
	provider.signIn(hub, browser, member("kim", "ops")).is(http.StatusSeeOther)

	a := newApp(hub)
	first := a.connect(browser, events.ReadWrite)
	ping(hub, first.Access).is(http.StatusOK)
	answers := atOnce(6, func() reply { return a.refresh(first) })
	for _, answer := range answers {
		if answer.tokens() != answers[0].tokens() {
			t.Errorf("one refresh has two answers: %s and %s", answer.text, answers[0].text)
		}
	}
	latest := a.refresh(answers[0].tokens()).tokens()
	a.refresh(first).is(http.StatusBadRequest, "used before")
	for range hub.Nodes {
		ping(hub, latest.Access).is(http.StatusUnauthorized)
	}

	link, opened := hub.SignInLink("bob"), 0
	claims := make(chan url.Values, 6)
	for range cap(claims) {
		claims <- claimOn(t, link)
	}
	for _, answer := range atOnce(6, func() reply { return post(t, rig.Visitor(), hub.URL+"/signin/link", <-claims) }) {
		opened += len(answer.Cookies())
	}
	if opened != 1 {
		t.Errorf("a one-time link signed %d browsers in", opened)
	}
	guessUntilRefused(hub, "ana")
	usedOnceShowsOnEveryNode(hub)
}
