package signin

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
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

// inspect checks that the page is styled, fits a phone and fetches nothing from
// elsewhere. It leaves pictures in the folder SITEHUB_TEST_SCREENSHOTS, if that is set.
func (b tab) inspect(name string) {
	b.t.Helper()
	for scheme, width := range map[string]int64{"light": 1000, "dark": 360} {
		run(b, chromedp.EmulateViewport(width, 800))
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		if fault := run(b, chromedp.Evaluate[string](`getComputedStyle(document.body).display != "grid" ? "has no style"
			: document.documentElement.scrollWidth > innerWidth ? "is too wide"
			: performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin)) ? "fetches from elsewhere" : ""`)); fault != "" {
			b.t.Errorf("at %d pixels the page %s %s", width, name, fault)
		}
		if dir := os.Getenv("SITEHUB_TEST_SCREENSHOTS"); dir != "" {
			rig.WriteFile(b.t, filepath.Join(dir, name+"-"+scheme+".png"), string(run(b, chromedp.FullScreenshot(100))))
		}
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
	b.load("", typeIn("#password", words), typeIn("#again", words+"\r"))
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
	b.load("Back at the assistant", click("[value=read-write]"), click("[value=allow]"))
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
}
