package signin

import (
	"net/http"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"sitehub/test/rig"
)

func TestUserInfoThatFailsStopsOnlyThoseWhoNeedIt(t *testing.T) {
	t.Parallel()
	sso := newProvider(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == mockoidc.UserinfoEndpoint {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	hub := rig.NewHub(t, sso.flags("--oidc-role", "engineers=Operators")...)
	signIn := func(name string, groups ...string) reply {
		user := member(name, groups...)
		user.EmailVerified = false // so the ID token leaves it out
		return sso.signIn(hub, rig.Visitor(), user)
	}

	signIn("kim", "engineers").is(http.StatusSeeOther)
	hub.Apply("people: [{name: kim, email: kim@example.com}, {name: Lee Park, email: lee@example.com}]")
	signIn("kim", "engineers").is(http.StatusSeeOther)

	signIn("kim").is(http.StatusBadGateway) // her groups may be in user info
	expectRoles(hub, "kim", "Operators/")
	signIn("lee", "engineers").is(http.StatusBadGateway)
	expectRoles(hub, "lee", "nobody")
}
