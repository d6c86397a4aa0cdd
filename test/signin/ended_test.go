package signin

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"sitehub/test/rig"
)

// action returns the address that the page's form is sent to.
func (r reply) action() string {
	path := regexp.MustCompile(`action="([^"]*)"`).FindStringSubmatch(r.text)[1]
	return "http://" + r.Request.URL.Host + html.UnescapeString(path)
}

func TestAnEndedSignInSaysSoAndKeepsThePlace(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	ana := hub.SignedIn("ana")
	consent := get(t, ana, newApp(hub).authorizeURL()).is(http.StatusOK)
	allow := url.Values{"ask": {consent.field("ask")}, "decision": {"allow"}, "access": {"read-only"}}
	setPassword(t, rig.Visitor(), hub.Do("password", "link", "ana"), password).is(http.StatusSeeOther)
	follow := func(r reply) reply { return get(t, ana, r.leadsTo().String()) }

	follow(get(t, ana, hub.URL+"/console/account")).is(http.StatusOK, "Your sign-in has ended.")
	post(t, ana, hub.URL+"/console/tokens", nil, "Sec-Fetch-Mode", "cors").is(http.StatusUnauthorized, "Your sign-in has ended")
	unsent := follow(post(t, ana, hub.URL+"/console/tokens", nil, "Referer", hub.URL+"/console/account?q=x"))
	if next := unsent.is(http.StatusOK, "nothing was changed").field("next"); next != "/console/account?q=x" {
		t.Errorf("after a form, signing in leads to %s", next)
	}

	asked := follow(post(t, ana, consent.action(), allow)).is(http.StatusOK, "Your sign-in has ended", "An assistant wants to connect")
	back := post(t, ana, asked.action(), url.Values{"name": {"ana"}, "password": {password}, "next": {asked.field("next")}})
	follow(back).is(http.StatusOK, "Test app")
	again := follow(post(t, ana, consent.action(), allow)).is(http.StatusOK, "Test app") // the old page, in another tab
	if answer := post(t, ana, again.action(), with(allow, "ask", again.field("ask"))).leadsTo(); !answer.Query().Has("code") {
		t.Errorf("the assistant is sent %s", answer)
	}
}
