package compat

import (
	"slices"
	"strings"
	"testing"

	"sitehub/internal/wire/tooldef"
	"sitehub/test/rig"
)

func awkwardServer(t *testing.T) *rig.Scripted {
	server := rig.NewScripted(t, rig.Older)
	server.Tool("zone.status", rig.Reads, rig.Says("ok"))
	const reads = `"annotations":{"readOnlyHint":true}`
	server.Define(`{"name":"uptime","inputSchema":{"properties":[]},`+reads+`}`, rig.Says("up"))
	server.Define(`{"name":"dangling","inputSchema":{"properties":{"a":{"$ref":"#/gone"}}},`+reads+`}`, rig.Says("ran"))
	return server
}

func TestAnUpgradedSiteOffersNoMoreToolsUntilItSaysSo(t *testing.T) {
	t.Parallel()
	server := awkwardServer(t)
	hub := newHub(t, today)
	site := newSite(hub, hub.URL, released, server.Settings())
	ana := hub.Assistant("ana")
	mustAnswer(t, ana.Call(tooldef.ListedName("zone.status"), atLab), "ok")
	rig.Contains(t, ana.Call("dangling", atLab).Text(), "not_found", "which the schema does not hold")
	rig.Contains(t, hub.Do("site", "show", "lab"), "dangling: in its inputSchema")

	site.Stop()
	site.Start()
	rig.Eventually(t, "the refusal names the setting", func() bool {
		return strings.Contains(ana.Call("uptime", atLab).Text(), "repairTools")
	})

	site.Edit(server.Settings() + "repairTools: true")
	rig.Eventually(t, "the hub has the repaired tool", func() bool { return slices.Contains(site.View().Tools, "uptime") })
	mustAnswer(t, ana.Call("uptime", atLab), "up")
}

func TestTheReleasedHubLeavesOutWhatItCannotRepair(t *testing.T) {
	t.Parallel()
	hub := newHub(t, released)
	newSite(hub, hub.URL, today, awkwardServer(t).Settings())
	ana := hub.Assistant("ana")
	mustAnswer(t, ana.Call("zone.status", atLab), "ok")
	rig.Contains(t, ana.Call("uptime", atLab).Text(), "not_found")
}
