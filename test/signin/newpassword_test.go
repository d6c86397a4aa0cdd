package signin

import (
	"net/http"
	"net/url"
	"testing"

	"sitehub/test/rig"
)

func TestNewPasswords(t *testing.T) {
	t.Parallel()
	shared := rig.NewHub(t)
	const next = "eight loud paper boats"

	t.Run("a form that is sent twice succeeds twice", func(t *testing.T) {
		hub := in(t, shared)
		link := hub.Do("password", "link", "ana")
		for _, answer := range atOnce(2, func() reply { return setPassword(t, rig.Visitor(), link, password) }) {
			answer.is(http.StatusSeeOther)
		}
		browser := rig.Visitor()
		if setPassword(t, browser, link, password).is(http.StatusSeeOther); !signedIn(t, hub, browser) {
			t.Error("the repeat did not sign in")
		}
	})

	t.Run("people change their own, with the current one", func(t *testing.T) {
		hub := in(t, shared)
		address := hub.URL + "/signin/change-password"
		get(t, hub.SignedIn("bob"), address).is(http.StatusConflict, "no password to change")
		ana, other := hub.SignedIn("ana"), hub.SignedIn("ana")
		get(t, ana, hub.URL+"/console/account").is(http.StatusOK, `href="/signin/change-password"`)
		page := get(t, ana, address).is(http.StatusOK)
		form := url.Values{"name": {"ana"}, "epoch": {page.field("epoch")}, "current": {password}, "password": {next}, "again": {next}}
		post(t, ana, address, with(form, "current", "not the password")).is(http.StatusForbidden, "The current password is wrong")
		post(t, ana, address, with(form, "again", password)).is(http.StatusBadRequest, "differ")
		for range 2 {
			get(t, ana, post(t, ana, address, form).leadsTo().String()).is(http.StatusOK, "Password changed")
		}
		if signedIn(t, hub, other) {
			t.Error("another browser is still signed in")
		}
		signIn(hub, rig.Visitor(), "ana", password).is(http.StatusForbidden)
		signIn(hub, rig.Visitor(), "ana", next).is(http.StatusSeeOther)
	})

	t.Run("only the right password learns that its person is disabled", func(t *testing.T) {
		hub := in(t, shared)
		hub.Apply("people: [{name: ana, enabled: false}]")
		signIn(hub, rig.Visitor(), "ana", password).is(http.StatusForbidden, "The name or the password is wrong.")
		if answer := signIn(hub, rig.Visitor(), "ana", next).is(http.StatusForbidden, "you are disabled"); len(answer.Cookies()) > 0 {
			t.Error("a cookie is set")
		}
	})
}
