package signin

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sitehub/test/rig"
)

//go:embed provider.mjs
var providerScript string

// signInAs goes through oidc-provider as an account of provider.mjs, and returns the hub's last answer.
func signInAs(hub *rig.Hub, account string) reply {
	hub.T.Helper()
	browser := rig.Visitor()
	there := get(hub.T, browser, hub.URL+"/signin/sso").leadsTo()
	there.RawQuery = with(there.Query(), "login_hint", account).Encode()
	for !strings.HasPrefix(there.String(), hub.URL) {
		there = there.ResolveReference(get(hub.T, browser, there.String()).leadsTo())
	}
	return get(hub.T, browser, there.String())
}

func expectRoles(hub *rig.Hub, name, want string) {
	hub.T.Helper()
	if got := rolesOf(hub, name); got != want {
		hub.T.Errorf("%s has the roles %q, want %q", name, got, want)
	}
}

// A certified provider sends the claims that each vendor documents.
func TestTheManualsProviders(t *testing.T) {
	t.Parallel()
	rig.NodePackages(t)
	issuer := "http://" + rig.FreeAddress(t)
	const secret = "a secret & more"
	var callbacks []string
	hubOf := func(client string, flags ...string) *rig.Hub {
		hub := rig.NewHub(t, append(flags, "--oidc-issuer", issuer, "--oidc-client-id", client, "--oidc-client-secret", secret)...)
		callbacks = append(callbacks, fmt.Sprintf("%q:%q", client, hub.URL+"/signin/sso/callback"))
		return hub
	}
	byGroups := hubOf("groups", "--oidc-role", "engineers=Operators", "--oidc-console", "admins=administrator")
	byRealmRoles := hubOf("keycloak", "--oidc-groups-claim", "realm_access.roles", "--oidc-role", "engineer=Operators")
	byDomain := hubOf("google", "--oidc-domain", "Example.com", "--oidc-role", "*=Operators")
	settings := fmt.Sprintf(`{"issuer":%q,"secret":%q,"callbacks":{%s}}`, issuer, secret, strings.Join(callbacks, ","))
	rig.Start(t, rig.NodeScript(t, providerScript, settings)).Await("listening")

	t.Run("Okta verifies an address only in user info", func(t *testing.T) {
		hub := in(t, byGroups)
		hub.Apply("people: [{name: ana, email: ana@example.com}]")
		const ana = `{"sub":"00u1","id_token":{"email":"ana@example.com","groups":[]},"userinfo":{"email":%q,"email_verified":%t}}`
		signInAs(hub, fmt.Sprintf(ana, "ana@example.com", false)).is(http.StatusForbidden, "verified email")
		signInAs(hub, fmt.Sprintf(ana, "other@example.com", true)).is(http.StatusForbidden, "verified email")
		signInAs(hub, fmt.Sprintf(ana, "ana@example.com", true)).is(http.StatusSeeOther)
		hub.Await(`person=ana role="" roleBefore=Operators`)
	})

	t.Run("Entra's overage is refused and strips no role", func(t *testing.T) {
		hub := in(t, byGroups)
		const kim = `{"sub":"kim","id_token":{"preferred_username":"kim",%s}}`
		signInAs(hub, fmt.Sprintf(kim, `"groups":["engineers","admins"]`)).is(http.StatusSeeOther)
		hub.Await(`person=kim role=Operators roleBefore="" console=administrator consoleBefore=""`)
		const overage = `"_claim_names":{"groups":"src1"},"_claim_sources":{"src1":{"endpoint":"https://graph.invalid/groups"}}`
		signInAs(hub, fmt.Sprintf(kim, overage)).is(http.StatusForbidden, "more than 200")
		expectRoles(hub, "kim", "Operators/administrator")
		signInAs(hub, fmt.Sprintf(kim, `"email":"kim@example.com"`)).is(http.StatusSeeOther) // in no group at all
		expectRoles(hub, "kim", "/")
	})

	t.Run("Keycloak has roles only in the access token", func(t *testing.T) {
		hub := in(t, byRealmRoles)
		const lee = `{"sub":"lee","id_token":{"preferred_username":"lee","email":"lee@example.com","email_verified":true},
			"access_token":{"azp":%q,"realm_access":{"roles":["offline_access","engineer"]}}}`
		// The hub passes over another client's token, and this provider has no user info for a JWT.
		signInAs(hub, fmt.Sprintf(lee, "another")).is(http.StatusBadGateway)
		expectRoles(hub, "lee", "nobody")
		signInAs(hub, fmt.Sprintf(lee, "keycloak")).is(http.StatusSeeOther)
		expectRoles(hub, "lee", "Operators/")
	})

	t.Run("Google's accounts must be of the domain", func(t *testing.T) {
		hub := in(t, byDomain)
		const sam = `{"sub":"1078","id_token":{"email":"sam@example.com","email_verified":true%s}}`
		for _, outsider := range []string{``, `,"hd":"example.org"`} {
			signInAs(hub, fmt.Sprintf(sam, outsider)).is(http.StatusForbidden, "only accounts of Example.com")
		}
		expectRoles(hub, "sam@example.com", "nobody")
		signInAs(hub, fmt.Sprintf(sam, `,"hd":"example.com"`)).is(http.StatusSeeOther)
		expectRoles(hub, "sam@example.com", "Operators/")
	})
}
