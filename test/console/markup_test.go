package console

import (
	"context"
	"fmt"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/test/rig"
)

const markup = `<img id=planted src=x>"'/../&amp;?#</title>`

// Each page is also tried at a phone's width, and after it has been merged with a fresh copy.
func TestMarkupShowsAsTextOnEveryPage(t *testing.T) {
	t.Parallel()
	hub, name := rig.NewHub(t), quote(markup)
	server := rig.NewServer(t)
	server.Tool("echo", true, func(context.Context, rig.ToolCall) string { return markup })
	server.AddTool(&mcp.Tool{Name: "odd", Description: markup, InputSchema: map[string]string{"type": "object"}}, nil)
	hub.NewSite("lab", fmt.Sprintf("servers: {main: {url: '%s'}}\nhubSignIn: {roleMap: [{hubRole: %s, siteRole: viewer}, {hubRole: '<*', siteRole: viewer}]}", server.URL, name))
	hub.Apply(fmt.Sprintf(`{tags: [%[1]s], sites: [{label: lab, displayName: %[1]s, tags: [%[1]s]}],
		roles: [{name: %[1]s, mcpTags: [%[1]s]}], people: [{name: %[1]s, role: %[1]s, console: administrator}]}`, name))
	hub.Do("invite", "--tag", markup)
	assistant := hub.Assistant(markup)
	refused := assistant.Call(markup, fmt.Sprintf(`{"site": "lab", "note": %s}`, name))
	job := startJob(assistant, "echo", markup)
	assistant.Call("get_job", `{"waitSeconds": 30, "jobId": "`+job+`"}`)
	assistant.Call("echo", `{"tag": `+name+`}`)

	b := newTab(t, hub)
	b.do(hub.ClickSignInLink(markup)...)
	b.do(chromedp.EmulateViewport(360, 700))
	escaped := url.QueryEscape(markup)
	for _, page := range []string{
		"sites?q=" + escaped, "sites/lab", "tags", "invitations", "roles", "people", "people/" + url.PathEscape(markup), "tokens", "account",
		"explain?site=lab&person=" + escaped, "actors", "audit?person=" + escaped, "audit/calls/" + refused.CallID, "audit/calls/" + job,
		"jobs", "jobs/" + job, "tools?tool=odd",
	} {
		b.open(page)
		if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`refresh().then(() => true)`, chromedp.EvalAwaitPromise)); err != nil {
			t.Fatal(err)
		}
		if text := eval[string](b, `document.querySelector("main").textContent`); page == "tools?tool=odd" {
			rig.Contains(t, text, `<img id=planted src=x>`) // the rest is escaped as JSON
		} else {
			rig.Contains(t, text, markup)
		}
		if eval[bool](b, `Boolean(document.querySelector("#planted, [style]"))`) {
			t.Errorf("%s has an element from a name, or a style attribute", page)
		}
		if spill := eval[int](b, `document.documentElement.scrollWidth - innerWidth`); spill > 0 {
			t.Errorf("%s is %d pixels too wide for a phone", page, spill)
		}
	}

	// The name also survives the trip through a form's address, a question and an outcome.
	b.open("tags")
	b.press("#list", "Remove")
	b.sees("#question", markup)
	b.press("#question", "Remove")
	b.sees("#toasts", "removed tag "+markup)
}
