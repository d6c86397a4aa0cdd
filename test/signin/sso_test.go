package signin

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

type provider struct{ *mockoidc.MockOIDC }

func newProvider(t testing.TB, middleware ...func(http.Handler) http.Handler) provider {
	mock, err := mockoidc.NewServer(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, wrap := range middleware {
		_ = mock.AddMiddleware(wrap) // it fails only once the server has started
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = mock.Start(listener, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mock.Server.Close() })
	return provider{mock}
}

func (p provider) flags(more ...string) []string {
	return append([]string{"--oidc-issuer", p.Issuer(), "--oidc-client-id=" + p.ClientID, "--oidc-client-secret=" + p.ClientSecret}, more...)
}

func member(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "id-of-" + name, PreferredUsername: name, Email: name + "@example.com", EmailVerified: true, Groups: groups}
}

// visit goes to the provider as a user, and returns the hub's address that it sends the browser back to.
func (p provider) visit(hub *rig.Hub, browser *http.Client, user *mockoidc.MockUser) string {
	hub.T.Helper()
	p.QueueUser(user)
	there := get(hub.T, browser, hub.URL+"/signin/sso?next=/console/here").leadsTo()
	return get(hub.T, browser, there.String()).leadsTo().String()
}

func (p provider) signIn(hub *rig.Hub, browser *http.Client, user *mockoidc.MockUser) reply {
	hub.T.Helper()
	return get(hub.T, browser, p.visit(hub, browser, user))
}

// rolesOf returns a person's Hub role and console role, as "role/console".
func rolesOf(hub *rig.Hub, name string) string {
	hub.T.Helper()
	answer := get(hub.T, http.DefaultClient, hub.URL+"/api/v1/people", "Authorization", "Bearer "+hub.AdminToken())
	people := rig.Decode[[]admin.PersonEntry](hub.T, []byte(answer.text))
	i := slices.IndexFunc(people, func(p admin.PersonEntry) bool { return p.Name == name })
	if i < 0 {
		return "nobody"
	}
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return *s
	}
	return text(people[i].Role) + "/" + text(people[i].Console)
}

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	shared := rig.NewHub(t, provider.flags("--no-passwords",
		"--oidc-role", "cn=ops,dc=example=Operators", "--oidc-role", "staff=Visitors", "--oidc-role", "typo=Operatros", "--oidc-console", "audit=auditor")...)

	t.Run("roles follow groups at each sign-in", func(t *testing.T) {
		hub := in(t, shared)
		for _, step := range []struct{ groups, want string }{
			{"staff cn=ops,dc=example audit", "Operators/auditor"}, {"staff", "Visitors/"}, {"typo", "/"}, {"audit", "/auditor"}, {"", "/"},
		} {
			browser := rig.Visitor()
			if next := provider.signIn(hub, browser, member("kim", strings.Fields(step.groups)...)).leadsTo(); next.Path != "/console/here" || !signedIn(t, hub, browser) {
				t.Fatalf("not signed in, or sent to %s", next)
			}
			if got := rolesOf(hub, "kim"); got != step.want {
				t.Errorf("groups %q give %q, want %q", step.groups, got, step.want)
			}
		}
		hub.Await("Operatros")
		renamed := member("kim", "staff")
		renamed.PreferredUsername, renamed.Email = "kimberly", "kimberly@example.com"
		if provider.signIn(hub, rig.Visitor(), renamed).is(http.StatusSeeOther); rolesOf(hub, "kim") != "Visitors/" || rolesOf(hub, "kimberly") != "nobody" {
			t.Error("a new name at the provider made a new person")
		}
		hub.Apply("people: [{name: kim, enabled: false}]")
		provider.signIn(hub, rig.Visitor(), renamed).is(http.StatusForbidden, "disabled")
	})

	t.Run("only a verified address opens an existing account", func(t *testing.T) {
		hub := in(t, shared)
		hub.Apply("people: [{name: ana, email: Ana@example.com}]")
		provider.signIn(hub, rig.Visitor(), member("stranger", "sales")).is(http.StatusForbidden, "none of your groups")
		provider.signIn(hub, rig.Visitor(), member("admin", "staff")).is(http.StatusForbidden, "already has a person named admin")
		ana := member("ana", "staff")
		ana.EmailVerified = false
		provider.signIn(hub, rig.Visitor(), ana).is(http.StatusForbidden, "already has a person")
		ana.EmailVerified = true
		if provider.signIn(hub, rig.Visitor(), ana).is(http.StatusSeeOther); rolesOf(hub, "ana") != "Visitors/" {
			t.Error("ana was not recognised")
		}
		ana.Subject = "her successor"
		provider.signIn(hub, rig.Visitor(), ana).is(http.StatusForbidden, "another account")
	})

	t.Run("the answer counts once, in the browser that asked", func(t *testing.T) {
		hub, browser := in(t, shared), rig.Visitor()
		firstTab, secondTab := provider.visit(hub, browser, member("lee", "staff")), provider.visit(hub, browser, member("lee", "staff"))
		get(t, rig.Visitor(), firstTab).is(http.StatusUnauthorized, "another browser")
		get(t, browser, firstTab).is(http.StatusSeeOther)
		get(t, browser, firstTab).is(http.StatusUnauthorized)
		get(t, browser, secondTab+"&error=access_denied").is(http.StatusForbidden, "access_denied")
	})

	t.Run("an ID token for another sign-in is refused", func(t *testing.T) {
		hub, browser := in(t, shared), rig.Visitor()
		there := get(t, browser, hub.URL+"/signin/sso").leadsTo()
		there.RawQuery = with(there.Query(), "nonce", "another").Encode()
		get(t, browser, get(t, browser, there.String()).leadsTo().String()).is(http.StatusBadGateway)
		hub.Await("for another sign-in")
	})

	t.Run("passwords are off", func(t *testing.T) {
		hub := in(t, shared)
		signIn(hub, rig.Visitor(), "ana", password).is(http.StatusForbidden, "turned off")
		rig.Contains(t, rig.Try(t, hub.Command("password", "link", "ana")).Stderr, "turned off")
	})
}

func TestMaximumAge(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	hub := rig.NewHub(t, provider.flags("--oidc-role", "*=Operators", "--oidc-max-age", "8s")...)
	a, kim := newApp(hub), rig.Visitor()
	unaffected := a.connect(hub.SignedIn("ana"), events.ReadOnly)
	provider.signIn(hub, kim, member("kim")).is(http.StatusSeeOther)
	held := a.connect(kim, events.ReadOnly)
	ping(hub, held.Access).is(http.StatusOK)

	rig.Eventually(t, "the assistant is refused", func() bool { return ping(hub, held.Access).StatusCode == http.StatusUnauthorized })
	a.refresh(held).is(http.StatusBadRequest, "invalid_grant", "maximum age")
	if next := get(t, kim, a.authorizeURL()).leadsTo(); next.Path != "/signin/sso" {
		t.Errorf("the browser is sent to %s", next)
	}
	ping(hub, unaffected.Access).is(http.StatusOK)

	provider.signIn(hub, kim, member("kim")).is(http.StatusSeeOther)
	ping(hub, a.refresh(held).tokens().Access).is(http.StatusOK)
}

func TestProviderDownAtStart(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	provider.QueueError(&mockoidc.ServerError{Code: http.StatusServiceUnavailable, Error: "down"})
	hub := rig.NewHub(t, provider.flags("--oidc-role", "*=Operators")...)
	get(t, rig.Visitor(), hub.URL+"/signin/sso").is(http.StatusBadGateway, "provider")
	provider.signIn(hub, rig.Visitor(), member("kim")).is(http.StatusSeeOther)

	for want, flags := range map[string][]string{
		"need --oidc-issuer":  {"--no-passwords"},
		"--oidc-client-id":    {"--oidc-issuer", provider.Issuer()},
		"takes GROUP=ROLE":    provider.flags("--oidc-role", "ops"),
		`not "root"`:          provider.flags("--oidc-console", "ops=root"),
		"cannot be never":     provider.flags("--oidc-max-age", "never"),
		"takes a domain":      provider.flags("--oidc-domain", "@example.com"),
		"--access-token-life": {"--access-token-life", "30d"},
	} {
		if out := rig.Try(t, hub.Command(append([]string{"serve"}, flags...)...)); out.Status != 2 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%v: status %d, %s", flags, out.Status, out.Stderr)
		}
	}
}
