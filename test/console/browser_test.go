// Package console tests the hub's pages, in a browser and over HTTP.
package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// A tab is a browser's, on one hub.
type tab struct {
	t   *testing.T
	ctx context.Context
	hub *rig.Hub
}

// newTab fails the test if a script throws or a page goes against its content security policy.
func newTab(t *testing.T, hub *rig.Hub) *tab {
	b := &tab{t, rig.Browser(t), hub}
	b.do(chromedp.Navigate("about:blank"))
	ctx, stop := context.WithCancel(b.ctx)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			// Tests provoke failed requests on purpose.
			if err == nil && message.Type != chromedp.ConsoleInfo && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the browser complains: %v", message)
			}
		}
	})
	t.Cleanup(func() {
		stop()
		listening.Wait()
	})
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(page string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.hub.URL + "/console/" + page))
}

// eval returns the zero value while a page is loading.
func eval[T any](b *tab, script string) T {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	return value
}

func quote(text string) string { return string(rawjson.String(text)) }

func (b *tab) text(selector string) string {
	return eval[string](b, `document.querySelector(`+quote(selector)+`)?.innerText ?? ""`)
}

// sees waits until an element shows every part.
func (b *tab) sees(selector string, parts ...string) {
	b.t.Helper()
	text, failedBefore := "", b.t.Failed()
	defer func() {
		if b.t.Failed() && !failedBefore {
			b.t.Logf("%s shows:\n%.2000s", selector, text)
		}
	}()
	rig.Eventually(b.t, fmt.Sprintf("%s shows %q", selector, parts), func() bool {
		text = b.text(selector)
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return false
			}
		}
		return eval[bool](b, `document.readyState === "complete"`) // or the page's scripts would miss the next key
	})
}

func (b *tab) await(condition string) {
	b.t.Helper()
	rig.Eventually(b.t, condition, func() bool { return eval[bool](b, "Boolean("+condition+")") })
}

// press works a button or link by keyboard. within is a selector, and label the control's text.
func (b *tab) press(within, label string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.readyState === "complete" && [...document.querySelectorAll(%s)].some(control =>
		control.innerText.trim() === %s && !control.form?.ariaBusy && !("settling" in control.dataset) &&
		(control.focus(), document.activeElement === control))`,
		quote(within+" :is(button, a)"), quote(label)))
	b.do(chromedp.KeyEvent("\r"))
}

// fill types at an element, once there is one that takes the focus.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.await(`document.readyState === "complete" && [...document.querySelectorAll(` + quote(selector) + `)].some(field =>
		(field.focus(), document.activeElement === field))`)
	b.do(chromedp.KeyEvent(text))
}

// A visitor uses the console without a browser.
type visitor struct {
	t      testing.TB
	client *http.Client
	url    string
}

func visit(t testing.TB, hub *rig.Hub, person string) visitor {
	return visitor{t, hub.SignedIn(person), hub.URL + "/console/"}
}

func (v visitor) read(wanted int, response *http.Response, err error) string {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if _, main, _ := strings.Cut(string(body), "<main"); err != nil || response.StatusCode != wanted {
		v.t.Fatalf("%s %s: %s, not %d: %v\n%.1000s", response.Request.Method, response.Request.URL, response.Status, wanted, err, main)
	}
	return string(body)
}

func (v visitor) get(page string) string {
	v.t.Helper()
	return v.getting(http.StatusOK, page)
}

func (v visitor) getting(status int, page string) string {
	v.t.Helper()
	response, err := v.client.Get(v.url + page)
	return v.read(status, response, err)
}

// post sends a form, given as names and values in turn.
func (v visitor) post(status int, action string, fields ...string) string {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	response, err := v.client.PostForm(v.url+action, form)
	return v.read(status, response, err)
}

// agree sends a form that the hub asks about, and says yes. It returns the page with the question.
func (v visitor) agree(action string, fields ...string) string {
	v.t.Helper()
	asked := v.post(http.StatusConflict, action, fields...)
	rig.Contains(v.t, asked, `data-agreement="`)
	v.post(http.StatusOK, action, append(fields, "agreed", between(asked, `data-agreement="`, `"`)[0])...)
	return asked
}

// between returns what follows each start in text, up to the next end.
func between(text, start, end string) (found []string) {
	for _, rest := range strings.Split(text, start)[1:] {
		inside, _, _ := strings.Cut(rest, end)
		found = append(found, inside)
	}
	return found
}
