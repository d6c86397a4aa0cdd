package console

import (
	"fmt"
	"html"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/admin"
	"sitehub/test/rig"
)

const ok = http.StatusOK

func secretIn(page string) string {
	return html.UnescapeString(between(page, `<code id="secret">`, "<")[0])
}

func TestFormsMakeTheSameChangesAsCommands(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	v := visit(t, hub, "admin")
	v.post(ok, "tags", "name", "North")
	v.post(ok, "sites", "label", "One", "name", "The One", "tags", "East", "tags", "West")
	v.post(ok, "sites", "label", "two")
	v.post(ok, "sites", "label", "three")
	v.post(ok, "selection", "do", "tag", "tag", "north", "site", "one", "site", "two", "site", "TWO")
	v.post(ok, "selection", "do", "untag", "tag", "East", "site", "one")
	v.post(ok, "selection", "do", "disable", "site", "two")
	v.post(ok, "sites/two", "name", "Second")
	v.post(ok, "sites/three/remove")
	v.post(ok, "tags/West/remove")
	v.post(ok, "roles", "name", "Night/Shift")
	v.post(ok, "roles/Night%2FShift/grants", "do", "grant", "tag", "North")
	v.post(ok, "roles/Operators/grants", "do", "revoke", "tag", "East")
	v.post(ok, "people", "name", "cy", "role", "Night/Shift", "console", "auditor", "email", "cy@example.com")
	v.post(ok, "people/cy", "enabled", "false")
	v.post(ok, "people/bob/remove")
	v.post(ok, "roles/Visitors/remove")
	settings := []string{"requestTimeoutSeconds", "30", "readCapBytes", "4096", "maxPageSize", "20", "siteAnswerSeconds", "10", "callsPerMinute", "0"}
	v.post(ok, "settings", append(settings, "approveToolChanges", "on")...)

	const wanted = `
settings: {requestTimeoutSeconds: 30, readCapBytes: 4096, maxPageSize: 20, siteAnswerSeconds: 10, callsPerMinute: 0, approveToolChanges: true}
tags: [East, North]
sites: [{label: one, displayName: The One, tags: [North]}, {label: two, displayName: Second, tags: [North], enabled: false}]
roles: [{name: Operators}, {name: Night/Shift, mcpTags: [North]}]
people: [{name: ana, role: Operators}, {name: cy, role: Night/Shift, console: auditor, email: cy@example.com, enabled: false}]`
	differences := func() string {
		return hub.Do("apply", "--prune", "--dry-run", rig.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), wanted))
	}
	if lines := differences(); lines != "" {
		t.Errorf("the forms left undone:\n%s", lines)
	}

	for _, bad := range []struct {
		status       int
		action, says string
		fields       []string
	}{
		{409, "sites", "already a site", []string{"label", "one"}},
		{400, "selection", "Select one or more sites", []string{"do", "enable"}},
		{404, "selection", "no site", []string{"do", "enable", "site", "two", "site", "zero"}},
		{400, "settings", "whole number", append([]string{"maxPageSize", "many"}, settings...)},
		{400, "settings", "must be 1 to 60", append([]string{"siteAnswerSeconds", "61"}, settings...)},
		{400, "settings", "is empty", nil},
		{409, "roles/Operators/remove", "still has the role", nil},
		{400, "people/admin", "last administrator", []string{"console", ""}},
		{400, "license", "not a license", []string{"license", "junk"}},
		{400, "invitations", "not a duration", []string{"tag", "East", "expires", "soon"}},
		{400, "sites/one/pause", "at most 7 days", []string{"for", "8d"}},
		{404, "sites/one/drop", "no such site", nil},
		{400, "tags", "limit of 64 KiB", []string{"name", strings.Repeat("x", 70<<10)}},
	} {
		rig.Contains(t, v.post(bad.status, bad.action, bad.fields...), bad.says)
	}
	if lines := differences(); lines != "" {
		t.Errorf("forms that were refused changed the hub:\n%s", lines)
	}

	rig.Contains(t, secretIn(v.post(ok, "invitations", "tag", "North", "uses", "5", "expires", "1d")), "--label LABEL")
	v.post(ok, "invitations/"+between(v.get("invitations"), `id="invitation-`, `"`)[0]+"/revoke")
	rig.Contains(t, hub.Do("invitations", "list"), "revoked")
	rig.Contains(t, secretIn(v.post(ok, "people/ana/password")), hub.URL+"/signin/password")
	rig.Contains(t, v.get("explain?person=ana&site=two"), "cannot call", "It is disabled at the Hub")

	v.post(ok, "license", "license", hub.Do("license", "issue", "--sites", "1"))
	rig.Contains(t, v.get("license"), "2 of 1", "The hub is in a lockdown")
}

func TestPeopleManageOnlyTheirOwnTokens(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	ana, bob := visit(t, hub, "ana"), visit(t, hub, "bob")
	secret := secretIn(ana.post(ok, "tokens", "access", "read-write", "expires", "30d"))
	assistant := hub.Connect(secret, false)
	assistant.Call("list_sites", `{}`)
	account := ana.get("account")
	id := between(account, `id="token-`, `"`)[0]
	if strings.Contains(account, secret) || strings.Contains(bob.get("account"), id) {
		t.Error("a page shows the token's secret, or shows the token to someone else")
	}

	bob.post(http.StatusForbidden, "tokens", "person", "ana")
	bob.post(http.StatusBadRequest, "tokens", "access", "admin")
	bob.post(http.StatusNotFound, "tokens/"+id+"/revoke")
	bob.post(http.StatusNotFound, "assistants/"+id+"/disconnect")
	assistant.Call("list_sites", `{}`)
	ana.post(ok, "tokens/"+id+"/revoke")
	if _, err := assistant.Try(t.Context(), "list_sites", `{}`); err == nil {
		t.Error("the revoked token still works")
	}
	for range 50 {
		bob.post(ok, "tokens")
	}
	rig.Contains(t, bob.post(http.StatusConflict, "tokens"), "limit of 50 tokens")
}

func labelsIn(page string) []string { return between(page, `<tr id="site-`, `"`) }

func addSites(hub *rig.Hub, count int) {
	var fleet admin.Fleet
	for i := range count {
		fleet.Sites = append(fleet.Sites, admin.SiteEntry{Label: fmt.Sprintf("shop-%05d", i), Tags: &[]string{"West"}, Enabled: new(i%10 != 0)})
	}
	rig.API[admin.Changes](hub, http.MethodPost, "/fleet", fleet)
}

func TestTheDashboardCountsSortsAndPages(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	swarm, ana, v := hub.Swarm(3, rig.Status), hub.Assistant("ana"), visit(t, hub, "admin")
	addSites(hub, 400)
	ana.Call("status", `{"tag": "East"}`)
	ana.Call("status", `{"site": "site-00001", "padding": "`+strings.Repeat("x", 5000)+`"}`)
	ana.Call("no_such_tool", `{"site": "site-00002"}`)
	hub.Do("actors", "drop", "site-00000")
	shows := func(page string, parts ...string) {
		t.Helper()
		rig.Eventually(t, fmt.Sprint(page, " shows ", parts), func() bool {
			text := v.get(page)
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
		})
	}
	shows("sites/site-00000", "An operator dropped it")
	swarm.AwaitConnected()
	shows("sites", "5 calls", "1 error<", "Ready</span><b>3<", "Disabled</span><b>40<", "Not joined</span><b>360<", "1–50 of 403", `class="cells"`)
	for query, first := range map[string]string{
		"sort=bytes": "site-00001", "sort=errors": "site-00002", "sort=flaps": "site-00000", "": "shop-00000",
		"page=2": "shop-00050", "page=999": "site-00000", "page=-1": "shop-00000", "q=+P-0039": "shop-00390", "tag=East": "site-00000", "status=waiting": "shop-00001",
	} {
		rig.Eventually(t, query+" starts with "+first, func() bool { return labelsIn(v.get("sites?" + query))[0] == first })
	}

	hub.Stop() // the figures come from the log
	hub.Start()
	shows("sites", "5 calls", "1 error<")
	shows("sites/site-00002", "no_such_tool", "2 calls")
}

func TestAnAuditorFiltersOpensAndDownloads(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`people: [{name: aud, console: auditor}]`)
	hub.Swarm(2, rig.Status, rig.SwarmTool{Name: "set", Writes: true, Run: rig.Status.Run})
	ana, v := hub.Assistant("ana"), visit(t, hub, "aud")
	ana.Call("set", `{"site": "site-00000", "password": "hunter2", "level": 7}`)
	ana.Call("status", `{"tag": "East"}`)
	addSites(hub, 120)

	openNewest := func(filter string) string {
		return v.get("audit/calls/" + html.UnescapeString(between(v.get("audit?"+filter), `href="/console/audit/calls/`, `"`)[0]))
	}
	write := openNewest("tool=set")
	rig.Contains(t, write, "CallStarted", "CallFinished", "Ran", "level", "Signed by the site")
	if strings.Contains(write, "hunter2") {
		t.Error("the call's page shows a password")
	}
	rig.Contains(t, openNewest("tool=status"), "2 done", "At each site", "site-00000", "site-00001")
	part := openNewest("tool=status&site=site-00001")
	rig.Contains(t, v.get("audit/calls/"+between(part, `Part of</dt><dd><a href="/console/audit/calls/`, `"`)[0]), "2 done")
	v.getting(http.StatusNotFound, "audit/calls/019b5a3e-7c41-7d02-9f6a-2e8c1b4d7a90")

	var seen []string
	for older := []string{"audit?type=SiteRegistered"}; len(older) > 0; {
		page := v.get(html.UnescapeString(older[0]))
		seen, older = append(seen, between(page, `<tr id="event-`, `"`)...), between(page, `<a class="button" href="/console/audit?before`, `"`)
		for i := range older {
			older[i] = "audit?before" + older[i]
		}
	}
	if slices.Sort(seen); len(seen) != 122 || len(slices.Compact(seen)) != 122 {
		t.Errorf("the pages have %d registrations, not each of 122 once", len(seen))
	}
	rig.Contains(t, v.get("audit?since=1/2/2026"), "year-month-day")
	if page := v.get("audit?stream=" + events.Credentials); !strings.Contains(page, "TokenIssued") || strings.Contains(page, "<pre>") {
		t.Error("credentials should be listed, without their bodies")
	}

	if rows := strings.Count(v.get("audit/events.csv?type=SiteRegistered"), "\n"); rows != 123 {
		t.Errorf("the CSV has %d lines", rows)
	}
	kept := rig.WriteFile(t, filepath.Join(t.TempDir(), "checkpoint"), v.get("audit/checkpoint"))
	bundle := rig.WriteFile(t, filepath.Join(t.TempDir(), "bundle.jsonl"), v.get("audit/bundle"))
	rig.Must(t, rig.Command(t, "replay", "verify", "--file", bundle, "--checkpoint", kept))
	rig.Contains(t, v.get("audit"), "Up to date")
	rig.Contains(t, v.post(ok, "audit/verify"), "1 receipt")
}

func BenchmarkPagesAtTenThousandSites(b *testing.B) {
	hub := rig.NewHub(b)
	addSites(hub, 10_000)
	v := visit(b, hub, "admin")
	for _, page := range []string{"sites", "sites?q=999", "sites?sort=errors", "sites/shop-05000", "roles", "tags", "audit"} {
		b.Run(page, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(v.get(page))
			}
			b.ReportMetric(float64(size), "bytes/page")
		})
	}
}
