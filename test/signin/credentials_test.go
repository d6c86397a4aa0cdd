package signin

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/projections"
	"sitehub/test/rig"
)

func tokenNamed(hub *rig.Hub, name string) admin.TokenView {
	hub.T.Helper()
	tokens := rig.Decode[[]admin.TokenView](hub.T, []byte(hub.Do("token", "list", "--json")))
	at := slices.IndexFunc(tokens, func(token admin.TokenView) bool { return token.Name == name })
	if at < 0 {
		hub.T.Fatalf("no token is named %q: %+v", name, tokens)
	}
	return tokens[at]
}

// usedOnceShowsOnEveryNode checks that a use is known to nodes that did not see it.
func usedOnceShowsOnEveryNode(hub *rig.Hub) {
	hub.T.Helper()
	ping(hub, hub.Do("token", "create", "bob", "--name", "probe")).is(http.StatusOK)
	for _, node := range hub.Nodes {
		rig.Eventually(hub.T, "the use is listed", func() bool { return !tokenNamed(node.Direct(), "probe").LastUsed.IsZero() })
	}
}

func TestListsSayWhatWorks(t *testing.T) {
	t.Parallel()
	shared := rig.NewHub(t)
	console := shared.SignedIn("admin")

	t.Run("a token has a name, and a last use that outlasts a restart", func(t *testing.T) {
		hub := in(t, shared)
		secret := hub.Do("token", "create", "ana", "--name", " nightly backup ")
		post(t, console, hub.URL+"/console/tokens", url.Values{"name": {"<b>spare"}}).is(http.StatusOK)
		ping(hub, secret).is(http.StatusOK)
		shared.Stop()
		shared.Start()
		if used, unused := tokenNamed(hub, "nightly backup"), tokenNamed(hub, "<b>spare"); used.LastUsed.IsZero() || !unused.LastUsed.IsZero() {
			t.Errorf("the used token is %+v, and the unused one %+v", used, unused)
		}
		get(t, console, hub.URL+"/console/tokens?q=nightly").is(http.StatusOK, "<b>nightly backup</b>", "Last used")
		rig.Contains(t, rig.Try(t, hub.Command("token", "create", "ana", "--name", "two\nlines")).Stderr, "control character")
	})

	t.Run("a disabled person's tokens and assistants are suspended", func(t *testing.T) {
		hub := in(t, shared)
		newApp(hub).connect(hub.SignedIn("ana"), "read-only")
		hub.Apply("people: [{name: ana, enabled: false}]")
		if token := tokenNamed(hub, "nightly backup"); token.State != projections.CredentialSuspended || !strings.Contains(token.Reason, "disabled") {
			t.Errorf("the token is %+v", token)
		}
		rig.Contains(t, hub.Do("assistants", "list"), "suspended")
		if page := get(t, console, hub.URL+"/console/tokens").text; strings.Count(page, ">Suspended<") != 2 {
			t.Errorf("the page does not mark the token and the assistant:\n%s", page)
		}
		hub.Apply("people: [{name: ana, enabled: true}]")
		if token := tokenNamed(hub, "nightly backup"); token.State != projections.CredentialActive {
			t.Errorf("once ana is enabled the token is %+v", token)
		}
	})

	t.Run("an invitation ends with its site, even if the label is taken again", func(t *testing.T) {
		hub := in(t, shared)
		hub.Do("site", "add", "gone")
		hub.Do("invite", "gone")
		hub.Do("site", "remove", "gone")
		hub.Do("site", "add", "gone")
		rig.Contains(t, hub.Do("invitations", "list"), "site removed")
		if page := get(t, console, hub.URL+"/console/invitations").is(http.StatusOK, "Site removed"); strings.Contains(page.text, "/sites/gone") {
			t.Error("the invitation links to another site of that label")
		}
	})
}
