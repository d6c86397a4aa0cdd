package console

import (
	"html"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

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

	rig.Contains(t, v.get("audit?site=site-00000&before=9999"), `href="/console/audit/part?site=site-00000"`)
	shared := rig.WriteFile(t, filepath.Join(t.TempDir(), "part.jsonl"), v.get("audit/part?site=site-00000"))
	rig.Contains(t, rig.Must(t, rig.Command(t, "replay", "verify", "--file", shared)), "This part of the log")
	v.getting(http.StatusNotFound, "audit/part?site=nowhere")

	call := between(write, `<p><code>`, `<`)[0]
	rig.Contains(t, visit(t, hub, "admin").agree("audit/erase", "call", call, "reason", "request 114"), "1 call of ana")
	rig.Contains(t, v.get("audit/calls/"+call), "[erased]", "site-00000", "Ran")
	rig.Contains(t, v.post(ok, "audit/verify"), "Signed erasures account for 1 event")
}
