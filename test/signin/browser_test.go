package signin

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func run[T any](b tab, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// load takes steps that end in a new page, and fails the test unless it shows a text.
func (b tab) load(text string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
	if shown := run(b, chromedp.Evaluate[string]("document.body.innerText")); !strings.Contains(shown, text) {
		b.t.Fatalf("%q is missing from the page:\n%s", text, shown)
	}
}

func (b tab) inspect(name string) {
	b.t.Helper()
	rig.Inspect(b.ctx, b.t, name)
}

// sendsNothing fails the test if the steps submit the page's form.
func (b tab) sendsNothing(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Evaluate[chromedp.Void](`window.sent = false; onsubmit = () => !(window.sent = true)`))
	for _, step := range steps {
		run(b, step)
	}
	if run(b, chromedp.Evaluate[bool](`onsubmit = null; window.sent`)) {
		b.t.Errorf("%s sends the form", what)
	}
}

func typeIn(selector, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), text)
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	hub := rig.NewHub(t, provider.flags("--oidc-name", "Example ID", "--oidc-role", "ops=Operators")...)
	hub.Apply("sites: [{label: east-lab, tags: [East]}, {label: east-shop, tags: [East]}, {label: west-lab, tags: [West]}]")
	// The assistant's own pages, on another origin. One of them tries to sign the person out.
	assistant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html>Back at the assistant <form method="post" action="%s/signout"><button>Go</button></form>`, hub.URL)
	}))
	defer assistant.Close()
	const markup, words = `<img src=x onerror=alert(1)> & Co`, "seven quiet lanterns"
	const first = "six loud paper boats"
	named := func(name string) app {
		return register(hub, `{"client_name": `+string(rawjson.String(name))+`, "redirect_uris": ["http://127.0.0.1/back"]}`)
	}
	a, back := named("Desk assistant"), assistant.URL+"/back"
	b := tab{t, rig.Browser(t)}
	run(b, chromedp.Navigate("about:blank"))
	answer := func() url.Values {
		address, _ := url.Parse(run(b, chromedp.Location()))
		return address.Query()
	}

	link := hub.Do("password", "link", "ana")
	b.load("Set your password", chromedp.Navigate(link))
	b.inspect("password")
	b.load("The two passwords differ", typeIn("#password", words), typeIn("#again", "something else\r"))
	run(b, typeIn("#password", first))
	run(b, typeIn("#again", first))
	rig.ClickUnanswered(b.ctx, t)
	b.load("Your account", click("button"))

	b.load("Change your password", click(`[href="/signin/change-password"]`))
	b.load("The current password is wrong", typeIn("#current", "not the password"), typeIn("#password", words), typeIn("#again", words+"\r"))
	b.inspect("change")
	b.load("Password changed", typeIn("#current", first), typeIn("#password", words), typeIn("#again", words+"\r"))
	b.load("This link no longer works", chromedp.Navigate(link))
	b.inspect("error")

	b.load("Back at the assistant", chromedp.Navigate(back))
	b.load("did not come from one of the Hub's own pages", click("button"))
	b.load(markup, chromedp.Navigate(named(markup).authorizeURL("redirect_uri", back)))
	if b.load("Back at the assistant", click("[value=deny]")); answer().Get("error") != "access_denied" {
		t.Errorf("Cancel answered %v", answer())
	}

	b.load("Sign in", chromedp.Navigate(hub.URL+"/signin"))
	b.inspect("signin")
	run(b, chromedp.Evaluate[bool](`!!fetch("/signout", {method: "POST"}).then(() => document.body.id = "out")`))
	run(b, chromedp.WaitReady(chromedp.CSS("#out")))
	b.load("An assistant wants to connect", chromedp.Navigate(a.authorizeURL("redirect_uri", back)))
	b.load("The name or the password is wrong", typeIn("#name", "ana"), typeIn("#password", "not the password\r"))
	b.inspect("wrong")
	b.load("2 sites, as Operators", typeIn("#password", words+"\r"))
	b.inspect("consent")
	b.sendsNothing("the second half of a double-click", chromedp.DoubleClick(chromedp.CSS("[value=allow]")))

	// The sign-in ends while the page is open.
	setPassword(t, rig.Visitor(), hub.Do("password", "link", "ana"), words).is(http.StatusSeeOther)
	b.load("Your sign-in has ended", click("[value=allow]"))
	b.inspect("ended")
	b.load("Desk assistant", typeIn("#name", "ana"), typeIn("#password", words+"\r"))
	b.load("Back at the assistant", click("[value=read-write]"), typeIn("[value=read-write]", "\r")) // Enter allows
	if held := a.exchange(answer().Get("code"), "redirect_uri", back).tokens(); held.Scope != "mcp:read mcp:write" {
		t.Errorf("the scope is %q", held.Scope)
	}

	provider.QueueUser(member("kim", "ops"))
	b.load("Signed in as ana", chromedp.Navigate(a.authorizeURL("redirect_uri", back)))
	b.load("Continue with Example ID", click("footer a"))
	b.load("Signed in as kim", click("#sso"))
	b.load("Back at the assistant", click("[value=allow]"))
	if held := a.exchange(answer().Get("code"), "redirect_uri", back).tokens(); held.Scope != "mcp:read" {
		t.Errorf("by default the scope is %q", held.Scope)
	}

	link = hub.SignInLink("bob")
	b.load("opens the console as bob", chromedp.Navigate(link))
	b.inspect("link")
	b.load("opens the console as bob", chromedp.Navigate(link))
	rig.ClickUnanswered(b.ctx, t)
	b.load("bob · Hub role Visitors", click("button"))
}
