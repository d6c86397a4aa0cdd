package console

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/test/rig"
)

// The cases share a hub and a browser, and each has sites and people of its own.
func TestTheConsoleDoesOnlyWhatWasMeant(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	browser := newTab(t, hub)
	browser.signIn("admin")
	for _, rule := range []struct {
		name  string
		check func(*tab)
	}{
		{"a double click makes one change", doubleClicksMakeOneChange},
		{"a form sent again after a lost answer makes nothing more", repeatsMakeNothingMore},
		{"a button that has just changed does not work at once", changedButtonsSettle},
		{"a refresh leaves an edited form alone", editedFormsAreLeftAlone},
		{"a form sends only what changed, and a conflict is explained", formsSendOnlyChanges},
		{"a grant for a time does not undo a revocation unasked", timedGrantsMindARevocation},
		{"only a definition that was read is approved", onlyWhatWasReadIsApproved},
		{"ticks outlast searches and pages", ticksAreKept},
		{"filter boxes follow Back", filtersFollowBack},
		{"errors use labels, and a reopened dialog is clean", dialogsReopenClean},
		{"a consequence is asked about first", consequencesAreAskedAbout},
		{"a frozen hub reads as offline", aFrozenHubIsOffline},
		{"a rollout is confirmed, paused and resumed once for each double click", aRolloutIsSteered},
	} {
		t.Run(rule.name, func(t *testing.T) { rule.check(&tab{t, browser.ctx, hub}) })
	}
}

func doubleClicksMakeOneChange(b *tab) {
	b.hub.Apply(`{roles: [{name: Twice, mcpTags: [East]}], sites: [{label: twice, tags: [East, West]}]}`)
	b.open("roles?role=Twice")
	at := b.click("#grant-East button")
	b.sees("#grant-East", "Not granted")
	b.sees("#toasts", "Revoked MCP for tag East from role Twice.")
	b.awaitIdle()
	b.clickAgain(at)
	b.hasEvents(1, "GrantGiven", "Twice")

	b.open("sites/twice")
	at = b.click("#enabling button")
	b.sees("#enabling", "Enable")
	b.sees("#toasts", "Disabled site twice.")
	b.awaitIdle()
	b.clickAgain(at)
	b.hasEvents(0, "SiteEnabled", "twice")

	at = b.click(`[aria-label="Remove the tag East"]`)
	b.await(`!document.querySelector('[aria-label="Remove the tag East"]')`)
	b.awaitIdle()
	b.clickAgain(at)
	b.hasEvents(1, "SiteUntagged", "twice")
}

func repeatsMakeNothingMore(b *tab) {
	// loseAnswer lets the next form reach the hub, and keeps what the hub answered from the script.
	const loseAnswer = `{
		const real = fetch;
		window.fetch = async (url, options) => {
			const response = await real(url, options);
			if (options?.method !== "POST") return response;
			window.fetch = real;
			window.lost = (await pageOf(response)).getElementById("secret").textContent;
			throw new TypeError("the connection was lost");
		};
	}`
	b.hub.Apply(`people: [{name: repeater}]`)
	for _, form := range []struct{ page, dialog, event string }{
		{"people/repeater", "new-token", "TokenIssued"},
		{"invitations", "invite", "InvitationIssued"},
	} {
		before := len(b.hub.Events("--type", form.event))
		b.open(form.page)
		b.run(loseAnswer)
		send := fmt.Sprintf(`dialog(%[1]q).showModal(); dialog(%[1]q).querySelector("form").requestSubmit()`, form.dialog)
		b.run(send)
		b.sees("#"+form.dialog, "The hub did not answer")
		b.awaitIdle()
		b.run(send)
		b.await(`document.getElementById("secret")?.textContent === window.lost`)
		b.awaitIdle()

		// Once it has been answered, the same form asks for another.
		b.run(`dialog("answer").close()`)
		b.await(`!document.getElementById("secret")`)
		b.run(send)
		b.await(`document.getElementById("secret") && document.getElementById("secret").textContent !== window.lost`)
		b.awaitIdle()
		if made := len(b.hub.Events("--type", form.event)) - before; made != 2 {
			b.t.Errorf("a repeated request and a new one made %d of %s", made, form.event)
		}
	}
}

func changedButtonsSettle(b *tab) {
	b.hub.Apply(`roles: [{name: Swapped, mcpTags: [East]}]`)
	b.open("roles?role=Swapped")
	b.run(`{
		const button = document.querySelector("#grant-East button");
		button.focus();
		new MutationObserver(() => button.click()).observe(button, { attributeFilter: ["value"] });
	}`)
	b.hub.Apply(`roles: [{name: Swapped, mcpTags: []}]`)
	b.refresh()
	b.awaitIdle()
	b.hasEvents(1, "GrantGiven", "Swapped")
	b.press("#grant-East", "Grant")
	b.sees("#toasts", "Granted role Swapped")
}

func editedFormsAreLeftAlone(b *tab) {
	b.hub.Do("person", "add", "picked")
	b.open("people/picked")
	b.fill("[name=role]", "V")
	b.hub.Do("role", "add", "Executives")
	b.refresh()
	b.press("#profile", "Save")
	b.sees("#toasts", "Changed person picked (role Visitors).")
	b.await(`document.querySelector("[name=role]").value === "Visitors" && document.querySelector("option[value=Executives]")`)
	b.awaitIdle()

	// Once it is saved, the form follows the hub again.
	b.hub.Do("person", "set", "picked", "--role", "Operators")
	b.refresh()
	b.await(`document.querySelector("[name=role]").value === "Operators"`)
}

func formsSendOnlyChanges(b *tab) {
	b.hub.Do("person", "add", "demoted", "--console", "administrator")
	b.open("people/demoted")
	b.press(".side", "Live")
	b.sees("#live", "Paused")
	b.hub.Do("person", "set", "demoted", "--console", "auditor")
	b.fill("[name=email]", "d@example.com\r")
	b.sees("#toasts", "Changed person demoted (no role, auditor, d@example.com).")
	b.awaitIdle()

	b.hub.Do("person", "set", "demoted", "--role", "Operators")
	b.fill("[name=role]", "V")
	b.press("#profile", "Save")
	b.sees("#question", "Hub role was changed from none to “Operators” while you were editing", "replaces it with “Visitors”")
	b.photograph("conflict.png")
	b.press("#question", "Go back")
	b.hasEvents(2, "PersonChanged", "d@example.com")
	b.press("#profile", "Save")
	b.press("#question", "Save")
	b.sees("#toasts", "role Visitors, auditor")

	b.open("settings")
	b.fill("[name=maxPageSize]", "1")
	b.hub.Do("settings", "set", "callsPerMinute=777")
	b.press("#settings", "Save settings")
	b.sees("#toasts", "Saved the settings.")
	b.awaitIdle()
	rig.Contains(b.t, b.hub.Do("settings"), "callsPerMinute: 777")

	b.fill("[name=callsPerMinute]", "1")
	b.press("#settings", "Discard changes")
	b.await(`document.querySelector("#settings:not([data-edited]) [name=callsPerMinute]")?.value === "777"`)
}

func timedGrantsMindARevocation(b *tab) {
	b.hub.Apply(`roles: [{name: Timed, mcpTags: [East]}]`)
	b.open("roles?role=Timed")
	b.press("main", "Grant for a time")
	b.fill("#grant-end [name=tag]", "E")
	b.hub.Do("revoke", "Timed", "East")
	b.refresh()
	b.fill("#grant-end [name=until]", "4h\r")
	b.sees("#question", "East was changed from “granted” to “not granted” while you were editing", "with the end “4h”")
	b.hasEvents(1, "GrantGiven", "Timed")
	b.press("#question", "Set the end")
	b.sees("#grant-East", "Granted")
	b.awaitIdle()
}

func onlyWhatWasReadIsApproved(b *tab) {
	define := func(server *rig.Server, description string) {
		tool := &mcp.Tool{Name: "report", Description: description, InputSchema: map[string]string{"type": "object"}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	}
	b.hub.Apply(`settings: {approveToolChanges: true}`)
	defer b.hub.Apply(`settings: {approveToolChanges: false}`)
	var server *rig.Server
	for _, label := range []string{"first", "second"} {
		server = rig.NewServer(b.t)
		define(server, "As at "+label+".")
		b.hub.NewSite(label, server.Settings())
	}
	b.open("tools?tool=report")
	b.sees("main", "2 definitions", "As at first.", "As at second.")
	at := b.click("section:last-of-type [value=approve]")
	b.sees("main", "Revoke approval")
	b.awaitIdle()
	b.clickAgain(at)
	b.hasEvents(1, "ToolApproved", "report")

	define(server, "Slipped in.")
	rig.Eventually(b.t, "the page says that the tool has changed", func() bool {
		b.refresh()
		return b.text("#changed:not([hidden])") != ""
	})
	b.press("main", "Approve")
	b.awaitIdle()
	if strings.Contains(b.text("main"), "Slipped in.") {
		b.t.Error("the new definition came in unasked")
	}
	b.photograph("changed.png")
	b.press("#changed", "Show the change")
	b.sees("main", "3 definitions", "Slipped in.", "waiting")
}

func ticksAreKept(b *tab) {
	var sites []string
	for i := range 52 {
		sites = append(sites, fmt.Sprintf("{label: tick-%02d, enabled: false}", i))
	}
	b.hub.Apply("sites: [" + strings.Join(sites, ", ") + "]")
	b.open("sites?q=tick-")
	b.fill("#site-tick-00 input", " \r") // Enter does nothing
	b.press(".pager", "Next")
	b.sees(".pager", "51–52")
	b.fill("[data-ticks-all]", " ")
	b.sees("#ticked", "3 selected, 1 not shown")
	b.fill("[name=q]", "")
	b.run(`document.activeElement.select()`)
	b.do(chromedp.KeyEvent("tick-1"))
	b.sees("#ticked", "3 selected, 3 not shown")
	b.await(`!document.querySelector("[data-ticks-all]").checked`)
	b.hasEvents(0, "SiteEnabled", "tick-")
	b.press("#selection", "Enable")
	b.sees("#toasts", "Enabled site tick-00; enabled site tick-50; enabled site tick-51.")
	b.sees("#ticked", "0 selected")
}

func filtersFollowBack(b *tab) {
	b.hub.Apply(`sites: [{label: back-one, tags: [West]}, {label: back-two}]`)
	b.open("sites?q=back")
	b.press("thead", "Calls")
	b.await(`document.querySelector("[name=sort]").value === "calls"`)
	b.fill("[data-filters] [name=tag]", "W")
	b.await(`!document.querySelector("#site-back-two")`)
	b.run(`history.back()`)
	b.await(`document.querySelector("#site-back-two") && document.querySelector("[data-filters] [name=tag]").value === ""`)

	// The same holds after a visit to another page.
	b.fill("[data-filters] [name=tag]", "W")
	b.await(`!document.querySelector("#site-back-two")`)
	b.press("#site-back-one", "back-one")
	b.sees("h1", "back-one")
	b.run(`history.back()`)
	b.await(`document.querySelector("[data-filters] [name=tag]")?.value === "West" && !document.querySelector("#site-back-two")`)
}

func dialogsReopenClean(b *tab) {
	b.open("invitations")
	b.press("main > header", "Invite many sites")
	b.fill("#invite [name=uses]", "")
	b.run(`document.activeElement.select(); document.activeElement.form.noValidate = true`)
	b.do(chromedp.KeyEvent("1.5\r"))
	b.sees("#invite [role=alert]", "How many sites must be a whole number")
	b.press("#invite", "Cancel")
	b.press("main > header", "Invite many sites")
	b.await(`document.querySelector("#invite[open] [name=uses]").value === "10" && !document.querySelector("#invite [role=alert]")`)
}

func consequencesAreAskedAbout(b *tab) {
	b.hub.Apply(`{tags: [Doomed], people: [{name: revived}]}`)
	b.hub.Do("invite", "--tag", "Doomed")
	b.open("tags")
	b.press("#tag-Doomed", "Remove")
	b.sees("#question", "is taken from 0 sites", "revokes 1 invitation")
	b.press("#question", "Remove")
	b.sees("#toasts", "Removed tag Doomed.")

	b.hub.Token("revived", "read-only")
	b.hub.Do("person", "disable", "revived")
	b.open("people/revived")
	b.press("#heading", "Enable")
	b.sees("#question", "makes 1 token of theirs work again")

	b.hub.Swarm(1, rig.Status)
	b.open("settings")
	b.fill("[name=approveToolChanges]", " ")
	b.press("#settings", "Save settings")
	b.sees("#question", "Turning approval on approves", "without review")

	sites := fmt.Sprint(strings.Count(b.hub.Do("site", "list", "--json"), `"label"`))
	license := rig.WriteFile(b.t, filepath.Join(b.t.TempDir(), "license"), b.hub.Do("license", "issue", "--sites", sites))
	b.hub.Do("license", "install", license)
	b.open("sites")
	b.press("main > header", "Add site")
	b.fill("#add-site [name=label]", "one-too-many\r")
	b.sees("#question", "puts the hub in a lockdown")
	b.press("#question", "Go back")
	b.hasEvents(0, "SiteRegistered", "one-too-many")

	b.open("license")
	b.fill("[name=license]", "")
	b.run(`document.activeElement.value = ` + quote(b.hub.Do("license", "issue", "--sites", "0")))
	b.press("#install", "Install")
	b.sees("#question", "puts the hub in a lockdown", "a license for 0")

	fleet := rig.WriteFile(b.t, filepath.Join(b.t.TempDir(), "fleet.yaml"), `sites: [{label: one-too-many}]`)
	for _, command := range [][]string{{"apply", "--dry-run", fleet}, {"site", "add", "one-too-many"}} {
		said, err := b.hub.Command(command...).CombinedOutput()
		if err != nil {
			b.t.Fatal(err)
		}
		rig.Contains(b.t, string(said), "Warning: This puts the hub in a lockdown")
	}
}

func aFrozenHubIsOffline(b *tab) {
	b.open("tags")
	b.sees("#live", "Live")
	b.hub.Signal(syscall.SIGSTOP)
	defer b.hub.Signal(syscall.SIGCONT)
	b.run(`void refresh(true)`)
	b.sees("#live", "Offline")
	b.hub.Signal(syscall.SIGCONT)
	b.sees("#live", "Live")
}
