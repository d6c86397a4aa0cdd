package compat

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

const atLab = `{"site":"lab"}`

func TestAConnectorAndAHubOfDifferentReleasesWorkTogether(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string]struct{ hub, site build }{
		"the released connector with today's hub": {today, released},
		"today's connector with the released hub": {released, today},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var wipes atomic.Int32
			server := rig.NewScripted(t, rig.Older)
			server.Tool("status", rig.Reads, rig.Says("ok"))
			server.Tool("set", rig.Writes, rig.Says("set"))
			server.Tool("wipe", rig.Destroys, func(*rig.ScriptedCall) string {
				wipes.Add(1)
				return rig.Text("wiped")
			})
			hub := newHub(t, pair.hub)
			site := newSite(hub, hub.URL, pair.site, server.Settings())
			ana := hub.Assistant("ana")

			view := site.View()
			wantRoles := []events.RoleMapEntry{{HubRole: "Operators", SiteRole: "operator"}}
			if !slices.Equal(view.Report.RoleMap, wantRoles) || !view.Report.Servers[0].Healthy || !slices.Contains(view.Tools, "wipe") {
				t.Fatalf("the report is %+v, with the tools %v", view.Report, view.Tools)
			}
			mustAnswer(t, ana.Call("status", atLab), "ok")
			mustAnswer(t, ana.Call("set", atLab), "set")

			ana.Ask = replies(`{"action":"decline"}`)
			if result := ana.Call("wipe", atLab); result.Code != events.ConfirmationDeclined {
				t.Errorf("after a no: %s", result.Text())
			}
			ana.Ask = replies(`{"action":"accept","content":{"confirm":true}}`)
			mustAnswer(t, ana.Call("wipe", atLab), "wiped")
			if wipes.Load() != 1 {
				t.Errorf("wipe ran %d times on one yes", wipes.Load())
			}
			mustHaveReceipts(t, hub, "set", "wipe")

			mustReportChanges(t, site, server)
			mustAnswer(t, ana.Call("added", atLab), "added")
			if opened := len(hub.Events("--type", "TunnelOpened")); opened != 1 {
				t.Errorf("the site opened %d tunnels", opened)
			}
		})
	}
}

func TestTheReleasedConnectorIsRefusedALongCallAndTakesAShortOne(t *testing.T) {
	t.Parallel()
	hub := newHub(t, today)
	newSite(hub, hub.URL, released, rig.SampleServer+rig.MapOperators)
	ana := hub.Assistant("ana")
	for seconds, says := range map[string]string{"60": `"done":1`, "61": "too old for a call of more than 60 seconds"} {
		started := ana.Call("start_job", `{"tool":"get_instance_info","tag":"East","timeoutSeconds":`+seconds+`}`)
		job, _ := rawjson.ParseObject(started.StructuredContent)
		rig.Contains(t, ana.Call("get_job", `{"waitSeconds":30,"jobId":"`+job.Text("jobId")+`"}`).Text(), says)
	}
}

func replies(reply string) func(context.Context, rawjson.Value) (rawjson.Value, error) {
	return func(context.Context, rawjson.Value) (rawjson.Value, error) { return rawjson.Value(reply), nil }
}

// mustHaveReceipts checks that the log has the site's signed word that exactly these tools ran.
func mustHaveReceipts(t *testing.T, hub *rig.Hub, tools ...string) {
	t.Helper()
	var ran []string
	for _, event := range hub.Events("--type", "CallFinished") {
		if call := rig.Decode[events.CallFinished](t, event.Body); call.Receipt != "" && call.Fate == "ran" {
			ran = append(ran, call.Tool)
		}
	}
	if !slices.Equal(ran, tools) {
		t.Errorf("there are receipts for %v", ran)
	}
	rig.Contains(t, rig.Must(t, hub.Replay("verify")), "verifies")
}

// mustReportChanges changes a site's health, tools and settings in turn, and waits for the hub to have each.
func mustReportChanges(t *testing.T, site *rig.Site, server *rig.Scripted) {
	t.Helper()
	healthy := func() bool { return site.View().Report.Servers[0].Healthy }
	server.Mute.Store(true)
	server.Crash()
	rig.Eventually(t, "the hub knows that the server is down", func() bool { return !healthy() })
	server.Mute.Store(false)
	server.Crash()
	rig.Eventually(t, "the hub knows that it is back", healthy)

	server.Tool("added", rig.Reads, rig.Says("added"))
	rig.Eventually(t, "the hub has the new tool", func() bool { return slices.Contains(site.View().Tools, "added") })

	site.Edit(server.Settings() + "tools: {localOnly: [set]}")
	rig.Eventually(t, "the hub has the edit", func() bool { return !slices.Contains(site.View().Tools, "set") })
}
