package signin

import (
	"net/http"
	"net/url"
	"testing"

	"sitehub/test/rig"
)

// claimOn opens a sign-in link as a browser does, and returns the form that its button sends.
func claimOn(t testing.TB, link string) url.Values {
	t.Helper()
	page := get(t, rig.Visitor(), link, "Sec-Fetch-Mode", "navigate").is(http.StatusOK, "opens the console as")
	if len(page.Cookies()) > 0 {
		t.Error("opening a link sets a cookie")
	}
	return url.Values{"claim": {page.field("claim")}}
}

func TestSignInLinks(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	button := hub.URL + "/signin/link"

	t.Run("previewers leave one unspent, and one browser's click spends it", func(t *testing.T) {
		link, browser := in(t, hub).SignInLink("bob"), rig.Visitor()
		send(t, rig.Visitor(), http.MethodHead, link, "").is(http.StatusOK)
		get(t, http.DefaultClient, link).is(http.StatusOK)
		keepsCookies := &http.Client{Jar: rig.Visitor().Jar}
		get(t, keepsCookies, link).is(http.StatusOK)
		late := claimOn(t, link)

		post(t, browser, button, claimOn(t, link)).is(http.StatusSeeOther)
		post(t, rig.Visitor(), button, late).is(http.StatusGone)
		get(t, rig.Visitor(), link).is(http.StatusGone)
		get(t, browser, link).is(http.StatusSeeOther)
		if !signedIn(t, hub, browser) || signedIn(t, hub, &http.Client{Jar: keepsCookies.Jar, CheckRedirect: browser.CheckRedirect}) {
			t.Error("only the browser that clicked should be signed in")
		}
	})

	t.Run("a repeated click signs in, but not after signing out", func(t *testing.T) {
		claim, browser := claimOn(t, in(t, hub).SignInLink("bob")), rig.Visitor()
		for _, answer := range atOnce(4, func() reply { return post(t, browser, button, claim) }) {
			answer.is(http.StatusSeeOther)
		}
		if post(t, browser, button, claim).is(http.StatusSeeOther); !signedIn(t, hub, browser) {
			t.Error("bob is not signed in")
		}
		post(t, browser, hub.URL+"/signout", nil).is(http.StatusSeeOther)
		post(t, browser, button, claim).is(http.StatusGone)
	})

	t.Run("a script signs in with a GET, and spends it by asking for a page", func(t *testing.T) {
		link, script := in(t, hub).SignInLink("bob"), rig.Visitor()
		get(t, script, link).is(http.StatusSeeOther)
		for range 2 {
			get(t, script, hub.URL+"/console/account").is(http.StatusOK, "bob")
		}
		get(t, rig.Visitor(), link).is(http.StatusGone)
	})
}
