package console

import (
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/test/rig"
)

var (
	linkTag    = regexp.MustCompile(`<a [^>]*href="/console/([^"#]+)[^>]*>`)
	elementTag = regexp.MustCompile(`<(\w+)(?:[^>]*( class="[^"]*"))?`)
)

// pagesFrom follows every link, and returns the pages that have some markup which none before them in their section has.
func pagesFrom(v visitor, start string) (pages []string) {
	queue := []string{start}
	followed := map[string]bool{}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		page := queue[0]
		address, err := url.Parse(page)
		if err != nil {
			v.t.Fatal(err)
		}
		parameters := slices.Sorted(maps.Keys(address.Query()))
		kind := fmt.Sprint(address.Path, parameters)
		if followed[kind] || len(parameters) > 2 {
			continue
		}
		followed[kind] = true

		body := v.get(page)
		if !strings.Contains(body, "<main") {
			continue // plain text, such as a profile
		}
		section, _, _ := strings.Cut(address.Path, "/")
		known := len(seen)
		for _, element := range elementTag.FindAllStringSubmatch(body, -1) {
			seen[section+" "+element[1]+element[2]] = true
		}
		if len(seen) > known {
			pages = append(pages, page)
		}
		for _, link := range linkTag.FindAllStringSubmatch(body, -1) {
			if !strings.Contains(link[0], " download") {
				queue = append(queue, html.UnescapeString(link[1]))
			}
		}
	}
	return pages
}

// faultsScript lists what axe-core finds serious, and what does not fit the window, in the page and in each of its dialogs.
// With looksOnly it runs just the rules that depend on the window's size and colours.
const faultsScript = `(async (looksOnly) => {
	const faults = [];
	const runOnly = looksOnly ? ["color-contrast", "link-in-text-block", "scrollable-region-focusable"] : undefined;
	const examine = async (part) => {
		const { violations } = await axe.run(part, { runOnly, resultTypes: ["violations"], selectors: false, preload: false });
		for (const { id, impact, nodes } of violations) {
			if (impact === "serious" || impact === "critical") faults.push(id + ": " + nodes[0].html + " " + nodes[0].failureSummary);
		}
		for (const button of part.querySelectorAll(":is(main, dialog) :is(button, .button):not(.unseen)")) {
			const edge = (button.closest(".scroll, dialog") ?? document.documentElement).getBoundingClientRect().right;
			if (button.checkVisibility() && button.getBoundingClientRect().right > edge) faults.push("out of view: " + button.outerHTML);
		}
	};
	globalThis.stopRefreshing?.();
	for (const row of document.querySelectorAll("#records tr:nth-child(n + 12)")) row.remove(); // more of the same only takes time
	for (const details of document.querySelectorAll("details")) details.open = true;
	await examine(document);
	if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is wider than the window");
	for (const box of document.querySelectorAll("main dialog")) {
		box.showModal();
		await examine(box);
		box.close();
	}
	return faults;
})`

// A call of slowTool at slowSite stays in flight, so that Actors shows both names.
var (
	slowSite = strings.Repeat("m", 63)
	slowTool = strings.Repeat("M", 64)
)

// crowdedHub has something for each page to show, under names of the greatest length.
func crowdedHub(t *testing.T) (_ *rig.Hub, administrator string) {
	hub := rig.NewHub(t)
	name := strings.Repeat("Wm", 50)
	label := strings.Repeat("w", 63)
	hub.Swarm(2, rig.Status, waits, sets)
	slow := rig.NewServer(t)
	slow.Tool(slowTool, true, waits.Run)
	hub.NewSite(slowSite, slow.Settings())
	hub.Apply(fmt.Sprintf(`{settings: {approveToolChanges: true}, tags: [%[1]s],
		sites: [{label: %[2]s, displayName: %[1]s, tags: [%[1]s, East]}],
		roles: [{name: %[1]s, mcpTags: [%[1]s, East], mcpUntil: {%[1]s: 2999-01-01}, rules: [
			{tools: ["delete_*", %[1]s], when: 'under(args.path, "/%[1]s")', effect: approve, approvers: %[1]s, message: %[1]s},
			{tools: [status], effect: allow}, {tools: [status], effect: deny}]}],
		people: [{name: %[1]s, role: %[1]s, console: administrator, until: 2999-01-01}]}`, name, label))
	server := rig.NewServer(t)
	server.Tool("status", true, func(context.Context, rig.ToolCall) string { return "ok" })
	hub.NewSite("odd-one", server.Settings())
	hub.Do("invite", "--tag", name)
	dead := rig.NewReceiver(t)
	dead.Answer(http.StatusServiceUnavailable)
	hub.Do("webhook", "add", name, "--url", dead.URL, "--on", "site.offline,event")

	ana := hub.Assistant("ana")
	ana.Call("status", `{"tag": "East"}`)
	hub.Assistant(name).Call("status", `{"site": "`+label+`"}`)
	ana.Call("get_job", `{"waitSeconds": 30, "jobId": "`+startJob(ana, "status", "East")+`"}`)
	hub.Apply(fmt.Sprintf(`people: [{name: %s, role: Operators}]`, name)) // which the sites know
	rollOut(hub, name, "set", failingCheck)
	planRollout(hub, name, "set", `"soakSeconds": 60`)
	hub.Apply(fmt.Sprintf(`people: [{name: %[1]s, role: %[1]s}]`, name))
	return hub, name
}

// SITEHUB_TEST_SCREENSHOTS names a folder for a picture of each page.
func TestEveryPageIsAccessibleAndKeepsItsButtonsInView(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile(filepath.Join(rig.NodePackages(t), "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		t.Fatal(err)
	}
	hub, administrator := crowdedHub(t)
	b := newTab(t, hub)
	examine := func(page string) {
		b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
		for _, window := range []struct {
			width  int64
			scheme string
		}{{1280, "light"}, {390, "dark"}} {
			b.do(chromedp.EmulateViewport(window.width, 900))
			b.run(`document.documentElement.style.colorScheme = ` + quote(window.scheme))
			faults := result[[]string](b, fmt.Sprintf("%s(%t)", faultsScript, window.scheme == "dark"))
			for _, fault := range faults {
				t.Errorf("%s at %d px: %.600s", page, window.width, fault)
			}
			b.photograph(fmt.Sprintf("%d-%.40s.png", window.width, url.QueryEscape(page)))
		}
	}
	b.do(chromedp.Navigate(hub.URL + "/signin"))
	examine("signin")
	b.do(chromedp.Navigate(hub.Do("password", "link", "ana")))
	examine("password")
	b.do(chromedp.Navigate(hub.SignInLink("ana")))
	examine("link")
	b.signIn(administrator)

	// The window has been left at a phone's width.
	hub.Assistant("ana").Call("start_job", fmt.Sprintf(`{"tool": %q, "sites": [%q]}`, slowTool, slowSite))
	b.open("actors")
	b.fill("[data-site="+slowSite+"] summary", "\r")
	b.sees("[data-site="+slowSite+"]", "Cancel call")
	b.await(`document.querySelector("[id^=workers-]").textContent.includes("at ` + slowSite + `")`)
	examine("actors with a call")
	b.open("invitations")
	b.sees("#list", "0 of 1", "in 7 days")
	b.open("sites")
	b.sees("#site-odd-one", "approval is awaited for 1 of its")

	pages := pagesFrom(visit(t, hub, administrator), "sites")
	rig.Contains(t, strings.Join(pages, " "), "sites/", "people/", "jobs/", "rollouts/", "audit/calls/", "tools?tool=", "license")
	for _, page := range append(pages, "no-such-page") {
		b.open(page)
		examine(page)
	}
}

func (b *tab) photograph(name string) {
	folder := os.Getenv("SITEHUB_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err != nil {
		b.t.Fatal(err)
	}
	rig.WriteFile(b.t, filepath.Join(folder, name), string(picture))
}
