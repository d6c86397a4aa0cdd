package console

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"sitehub/projections"
	"sitehub/test/rig"
)

func listSites(assistant *rig.Assistant) []projections.ListedSite {
	return rig.Structured[struct {
		Sites []projections.ListedSite `json:"sites"`
	}](assistant, "list_sites", `{}`).Sites
}

func TestAnAdministratorRunsTheFleetByKeyboard(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	b := newTab(t, hub)

	// Sign in, with a password set through a link.
	const password = "correct horse battery staple"
	b.do(chromedp.Navigate(hub.Do("password", "link", "admin")))
	b.fill("#password", password)
	b.fill("#again", password+"\r")
	b.sees("main", "No sites yet")
	b.fill(`[aria-label="Sign out"]`, "\r")
	b.await(`location.pathname === "/signin"`)
	b.open("sites")
	b.fill("input[autocomplete=username]", "admin")
	b.fill("[type=password]", password+"\r")
	b.sees("h1", "Sites Dashboard")

	// Add a site. A mistake is explained, and what was typed stays.
	b.press("main > header", "Add site")
	b.fill("#add-site [name=name]", "West Lab")
	b.fill("#add-site [value=West]", " ")
	b.fill("#add-site [value=Visitors]", " ")
	b.fill("#add-site [name=label]", "west-\r")
	b.sees("#add-site", "is not a valid label")
	b.fill("#add-site [name=label]", "lab\r")
	b.sees("#answer", "site join")
	line := strings.Fields(b.text("#secret"))
	b.press("#answer", "Done")
	b.sees("#site-west-lab", "West Lab", "Not joined", "West")
	b.await(`!document.querySelector("#secret") && (window.neverReloaded = true)`)

	// The line works as it is given, and the page shows the site arrive.
	site := &rig.Site{Hub: hub, Label: "west-lab", Dir: filepath.Join(t.TempDir(), "site-west-lab")}
	join := rig.Command(t, line[0], line[1:]...)
	join.Dir = filepath.Dir(site.Dir)
	rig.Must(t, join)
	site.Start()
	b.sees("#site-west-lab", "no role holds the MCP grant there")
	b.await(`window.neverReloaded`)

	// Grant a role, and list_sites changes.
	bob := hub.Assistant("bob")
	if sites := listSites(bob); len(sites) != 0 {
		t.Fatalf("before the grant, bob has %v", sites)
	}
	b.press("#menu", "Manage Roles")
	b.press("#roles", "Visitors\n1 member · 0 grants")
	b.sees("#role-Visitors", "Site Access")
	b.press("#grant-West", "Grant")
	b.sees("#grant-West", "Granted", "Revoke")
	if sites := listSites(bob); len(sites) != 1 || sites[0].Site != "west-lab" || !sites[0].TakesMCPCalls {
		t.Fatalf("after the grant, bob has %v", sites)
	}

	// Select the site and click Disable, then Enable, as the hub's messages say.
	b.press("#menu", "Sites Dashboard")
	for _, step := range []struct{ button, status, reason string }{{"Disable", "Disabled", "it is disabled at the Hub"}, {"Enable", "Ready", ""}} {
		b.await(`document.querySelector("#site-west-lab input:not(:checked)")`)
		b.fill("#site-west-lab input", " ")
		b.press("#selection", step.button)
		b.sees("#site-west-lab", step.status)
		if reason := listSites(bob)[0].Reason; reason != step.reason {
			t.Errorf("after %s, the reason is %q", step.button, reason)
		}
	}

	// Watch a slow tag call's four workers.
	answer := make(chan struct{})
	hub.Swarm(6, rig.SwarmTool{Name: "slow", Run: func(ctx context.Context, _ rig.ToolCall) string {
		select {
		case <-answer:
		case <-ctx.Done():
		}
		return "ok"
	}})
	b.press("#menu", "Actors")
	b.sees("h1", "Actors")
	ana, called := hub.Assistant("ana"), make(chan error)
	go func() {
		_, err := ana.Try(t.Context(), "slow", `{"tag": "East"}`)
		called <- err
	}()
	b.sees(".supervisor", "slow across East", "running", "Queued\n2", "Deadline", "site-00000", "site-00003", "4 workers")
	b.await(`document.querySelectorAll(".worker-row").length === 4 && document.querySelectorAll(".worker-row > .busy").length === 4`)
	b.sees("[data-site=site-00003]", "calling")
	close(answer)
	if err := <-called; err != nil {
		t.Fatal(err)
	}
	b.sees(".supervisor", "ended", "Finished\n6")
	b.await(`document.querySelectorAll(".worker-row > .good").length === 6`)

	// Drop a tunnel, and see it return.
	b.fill("[data-site=west-lab] summary", "\r")
	b.press("[data-site=west-lab]", "Drop tunnel")
	b.press("#question", "Drop tunnel")
	b.sees("#toasts", "Dropped the tunnel of west-lab")
	b.press("[data-site=west-lab]", "Open the site's page")
	b.sees("#history", "An operator dropped it", "Open\t")
	b.sees("h1", "West Lab", "Ready")

	// The audit page has that, and follows what comes next.
	b.press("#menu", "Audit")
	b.fill("[name=person]", "admin")
	b.await(`location.search === "?person=admin" && !document.querySelector("#records").innerText.includes("CallFinished")`)
	b.sees("#records", "drop tunnel west-lab")
	hub.Do("tag", "add", "North")
	b.sees("#records tr", "add tag North")
	b.sees("#records", "drop tunnel west-lab")
	b.await(`document.activeElement.name === "person" && document.activeElement.value === "admin"`)
}

func TestALivePageKeepsWhatThePersonIsDoing(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`{sites: [{label: m-one}, {label: m-two}, {label: other}], people: [{name: cy, console: administrator}]}`)
	b := newTab(t, hub)
	b.do(hub.ClickSignInLink("cy")...)
	b.sees("#list", "other")

	b.do(chromedp.KeyEvent("/"))
	b.await(`document.activeElement.name === "q" && (document.activeElement.select(), true)`) // chromedp types the slash too
	b.do(chromedp.KeyEvent("m-"))
	b.await(`location.search === "?q=m-" && !document.querySelector("#site-other")`)
	b.fill("#site-m-two input", " ")
	hub.Apply(`sites: [{label: m-a}, {label: m-one, enabled: false}, {label: m-z}]`)
	b.sees("#list", "m-a", "Disabled", "m-z")
	b.await(`document.activeElement.matches("#site-m-two input:checked") && document.querySelector("[name=q]").value === "m-"`)

	b.press("main > header", "Add site")
	b.fill("#add-site [name=label]", "half-typ")
	hub.Do("site", "remove", "m-a")
	b.await(`!document.querySelector("#site-m-a")`)
	b.await(`document.activeElement.matches("dialog[open] input") && document.activeElement.value === "half-typ"`)

	hub.Kill()
	b.sees("#live", "Offline")
	hub.Start()
	b.sees("#live", "Live")
	hub.Do("person", "disable", "cy")
	b.await(`location.pathname === "/signin"`)
}
