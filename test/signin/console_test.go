package signin

import (
	"net/http"
	"net/url"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTheAccountPageDisconnectsAssistantsAndHoldsTokensToTheSignOn(t *testing.T) {
	t.Parallel()
	sso := newProvider(t)
	hub, browser := rig.NewHub(t, sso.flags()...), rig.Visitor()
	hub.Apply(`people: [{name: cy, email: cy@example.com}]`)
	sso.signIn(hub, browser, member("cy")).leadsTo()
	account := func() reply { return get(t, browser, hub.URL+"/console/account") }

	post(t, browser, hub.URL+"/console/tokens", url.Values{}).is(http.StatusOK)
	account().is(http.StatusOK, "only while the single sign-on is fresh")

	held := newApp(hub).connect(browser, events.ReadOnly)
	action := "/console/assistants/" + connections(hub, "Test app")[0].ID + "/disconnect"
	account().is(http.StatusOK, "Test app", action)
	post(t, hub.SignedIn("bob"), hub.URL+action, url.Values{}).is(http.StatusNotFound)
	ping(hub, held.Access).is(http.StatusOK)
	post(t, browser, hub.URL+action, url.Values{}).is(http.StatusOK)
	ping(hub, held.Access).is(http.StatusUnauthorized)
}
