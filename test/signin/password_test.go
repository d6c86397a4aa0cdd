package signin

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"sitehub/test/rig"
)

const password = "seven quiet caf\u00e9 lanterns"

func setPassword(t testing.TB, browser *http.Client, link, password string) reply {
	t.Helper()
	address, code, _ := strings.Cut(link, "?code=")
	return post(t, browser, address, url.Values{"code": {code}, "password": {password}, "again": {password}})
}

func signIn(hub *rig.Hub, browser *http.Client, name, password string) reply {
	hub.T.Helper()
	return post(hub.T, browser, hub.URL+"/signin", url.Values{"name": {name}, "password": {password}})
}

// guessUntilRefused makes more wrong attempts at once than one name is allowed, and lifts the lockout with a new password.
func guessUntilRefused(hub *rig.Hub, name string) {
	hub.T.Helper()
	window := time.Now().Truncate(15 * time.Minute)
	answers := atOnce(13, func() reply { return signIn(hub, rig.Visitor(), name, "not the password") })
	right := signIn(hub, rig.Visitor(), strings.ToUpper(name), password)
	if time.Since(window) >= 15*time.Minute { // the count began again meanwhile
		return
	}
	statuses := map[int]int{}
	for _, answer := range answers {
		statuses[answer.StatusCode]++
	}
	if statuses[http.StatusForbidden] != 10 || statuses[http.StatusTooManyRequests] != 3 {
		hub.T.Errorf("statuses: %v", statuses)
	}
	right.is(http.StatusTooManyRequests, "Too many wrong passwords")
	if !signedIn(hub.T, hub, hub.SignedIn(name)) {
		hub.T.Error("a stranger's guesses shut the sign-in link out")
	}

	setPassword(hub.T, rig.Visitor(), hub.Do("password", "link", name), password).is(http.StatusSeeOther)
	for range max(1, len(hub.Nodes)) {
		signIn(hub, rig.Visitor(), name, password).is(http.StatusSeeOther)
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	shared := rig.NewHub(t)

	t.Run("only the newest link sets one, once", func(t *testing.T) {
		hub := in(t, shared)
		earlier, replaced, link := hub.SignedIn("ana"), hub.Do("password", "link", "ana"), hub.Do("password", "link", "ana")
		get(t, rig.Visitor(), replaced).is(http.StatusGone)
		get(t, rig.Visitor(), strings.Replace(link, "/password", "/link", 1)).is(http.StatusGone)
		get(t, rig.Visitor(), link).is(http.StatusOK, `value="ana"`)
		browser := rig.Visitor()
		setPassword(t, browser, link, "short").is(http.StatusBadRequest, "12 to 256")
		setPassword(t, browser, link, "abababababababab").is(http.StatusBadRequest, "too easy")
		setPassword(t, browser, link, strings.Repeat("x", 20<<10)).is(http.StatusBadRequest, "16 KiB")
		setPassword(t, browser, link, password).is(http.StatusSeeOther)
		setPassword(t, rig.Visitor(), link, password+"!").is(http.StatusGone)
		if !signedIn(t, hub, browser) || signedIn(t, hub, earlier) {
			t.Error("only the browser that set the password should be signed in")
		}
		signIn(hub, rig.Visitor(), " Ana ", strings.Replace(password, "\u00e9", "e\u0301", 1)).is(http.StatusSeeOther)
	})

	t.Run("a wrong password, no password and no person look alike", func(t *testing.T) {
		for _, name := range []string{"ana", "bob", "nobody"} {
			for _, guess := range []string{"", "not the password"} {
				if answer := signIn(in(t, shared), rig.Visitor(), name, guess).is(http.StatusForbidden, "The name or the password is wrong."); len(answer.Cookies()) > 0 {
					t.Error("a cookie is set")
				}
			}
		}
	})

	t.Run("signing in leads only to the hub's own pages", func(t *testing.T) {
		for next, want := range map[string]string{
			"/console/sites?q=a%20b": "/console/sites?q=a%20b", "https://other.example/": "/console/", "//other.example": "/console/",
			`/\other.example`: "/console/", "/\t/other.example": "/console/",
		} {
			form := url.Values{"name": {"ana"}, "password": {password}, "next": {next}}
			if got := post(t, rig.Visitor(), shared.URL+"/signin", form).is(http.StatusSeeOther).Header.Get("Location"); got != want {
				t.Errorf("next=%q leads to %q", next, got)
			}
		}
	})

	t.Run("forms from elsewhere are refused", func(t *testing.T) {
		hub := in(t, shared)
		ana, form := hub.SignedIn("ana"), url.Values{"name": {"ana"}, "password": {password}}
		for _, path := range []string{"/signin", "/signout", "/signin/password", "/oauth/authorize"} {
			for _, header := range [][]string{{"Origin", "https://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}} {
				post(t, ana, hub.URL+path, form, header...).is(http.StatusForbidden, "own pages")
			}
			post(t, &http.Client{Jar: ana.Jar}, hub.URL+path, form).is(http.StatusForbidden, "own pages")
		}
		if !signedIn(t, hub, ana) {
			t.Error("a forged form signed ana out")
		}
	})

	t.Run("signing out ends every copy of the cookie", func(t *testing.T) {
		hub := in(t, shared)
		ana, copied := rig.Visitor(), rig.Visitor()
		answer := signIn(hub, ana, "ana", password)
		if copied.Jar.SetCookies(answer.Request.URL, answer.Cookies()); !signedIn(t, hub, copied) {
			t.Fatal("the copy does not work to begin with")
		}
		if post(t, ana, hub.URL+"/signout", nil).is(http.StatusSeeOther); signedIn(t, hub, copied) {
			t.Error("the copy still works")
		}
		get(t, copied, hub.URL+"/oauth/authorize", "Sec-Fetch-Mode", "cors").is(http.StatusUnauthorized)
	})

	t.Run("removing one signs the person out", func(t *testing.T) {
		hub := in(t, shared)
		ana, link := hub.SignedIn("ana"), hub.SignInLink("ana")
		if hub.Do("password", "remove", "ana"); signedIn(t, hub, ana) {
			t.Error("ana is still signed in")
		}
		get(t, rig.Visitor(), link).is(http.StatusGone)
		signIn(hub, rig.Visitor(), "ana", password).is(http.StatusForbidden)
		rig.Contains(t, rig.Try(t, hub.Command("password", "link", "nobody")).Stderr, `no person "nobody"`)
	})

	t.Run("guesses are limited by name, then by address", func(t *testing.T) {
		hub := in(t, shared)
		setPassword(t, rig.Visitor(), hub.Do("password", "link", "admin"), password).is(http.StatusSeeOther)
		guessUntilRefused(hub, "admin")
		rig.Eventually(t, "the address is refused", func() bool {
			for range 20 {
				if strings.Contains(signIn(hub, rig.Visitor(), "admin", "x").text, "from your address") {
					return true
				}
			}
			return false
		})
	})
}

func TestHeadersBehindHTTPS(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "--behind-proxy", "--public-url", "https://hub.example", "--no-client-documents")
	answer := get(t, rig.Visitor(), strings.Replace(hub.SignInLink("ana"), "https://hub.example", hub.URL, 1))
	rig.Contains(t, answer.Header.Get("Set-Cookie"), "__Host-sitehub-session=", "; Secure", "; HttpOnly", "; SameSite=Lax", "; Path=/;")
	rig.Contains(t, answer.Header.Get("Strict-Transport-Security"), "max-age=")
	policy := get(t, rig.Visitor(), hub.URL+"/signin").Header.Get("Content-Security-Policy")
	if rig.Contains(t, policy, "default-src 'none'", "frame-ancestors 'none'", "form-action 'self'"); strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %s", policy)
	}
	get(t, http.DefaultClient, hub.URL+"/.well-known/oauth-authorization-server", "X-Forwarded-Host", "other.example").
		is(http.StatusOK, `"issuer":"https://hub.example"`, `"client_id_metadata_document_supported":false`)
}
