package behaviour

import (
	"slices"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/projections"
	"sitehub/test/rig"
)

func TestWhyASiteDoesNotTakeCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
people: [{name: nobody}]
sites:
  - {label: disabled, tags: [East], enabled: false}
`+entries("East", "unreported", "hub-off", "old", "calls-off", "unmapped"))
	ana, server := w.reading("ana"), fronting(w.server.url)

	// Each site has every fault below its own too, so the first that applies must be the one given.
	gives := func(t *testing.T, label, reason string) {
		t.Helper()
		listed := listSites(ana, `{}`).site(label)
		equal(t, "takesMcpCalls", listed.TakesMCPCalls, false)
		equal(t, "reason", listed.Reason, reason)
		equal(t, "refusal", ana.Call("get_instance_info", `{"site":"`+label+`"}`).Text(),
			"operation_refused: Site '"+label+"' does not take this call from the Hub: "+reason+". Nothing was sent.")
	}
	cured := func(t *testing.T, label string) {
		t.Helper()
		rig.Eventually(t, label+" takes calls", func() bool {
			return listSites(ana, `{}`).site(label).TakesMCPCalls && !ana.Call("read", `{"site":"`+label+`"}`).IsError
		})
	}

	w.rule("it is disabled at the Hub", func(t *testing.T, w *world) {
		gives(t, "disabled", "it is disabled at the Hub")
		w.embed(w.scripted(), "disabled")
		gives(t, "disabled", "it is disabled at the Hub")
		w.Do("site", "enable", "disabled")
		cured(t, "disabled")
	})
	w.rule("it has not yet told the Hub its Hub settings", func(t *testing.T, w *world) {
		gives(t, "unreported", "it has not yet told the Hub its Hub settings")
		w.embed(w.scripted(), "unreported")
		cured(t, "unreported")
	})
	w.rule("Use Hub is off", func(t *testing.T, w *world) {
		w.embedWith([]string{}, server+"hubSignIn: {useHub: false, acceptMcpCalls: false}", "hub-off")
		gives(t, "hub-off", "'Use Hub' is off at this site "+signInTab)
	})
	w.rule("the site's version does not take MCP calls", func(t *testing.T, w *world) {
		w.embedWith([]string{}, server+"hubSignIn: {acceptMcpCalls: false}", "old")
		gives(t, "old", "This site's version does not take MCP calls from the Hub")
	})
	w.rule("Accept MCP calls through the Hub is off", func(t *testing.T, w *world) {
		site := w.start("calls-off", server+"hubSignIn: {acceptMcpCalls: false}")
		gives(t, "calls-off", "'Accept MCP calls through the Hub' is off at this site "+signInTab)
		site.Edit(w.scripted())
		cured(t, "calls-off")
	})

	unmapped := w.start("unmapped", server+"hubSignIn: {roleMap: [{hubRole: Engineers, siteRole: admin}]}")
	w.rule("the person has no Hub role", func(t *testing.T, w *world) {
		// Without a role there is no grant, so list_sites has no site to say it of.
		conditions := rig.Decode[admin.Explanation](t, []byte(w.Do("explain", "nobody", "unmapped", "--json"))).Conditions
		const reason = "The person has no Hub role, so no 'Role Map' entry at this site matches " + signInTab
		if !slices.ContainsFunc(conditions, func(c projections.Condition) bool { return !c.Met && c.Reason == reason }) {
			t.Errorf("explain gives %+v", conditions)
		}
	})
	w.rule("the Hub role matches no Role Map entry", func(t *testing.T, _ *world) {
		gives(t, "unmapped", "The Hub role 'Operators' matches no 'Role Map' entry at this site "+signInTab)
		unmapped.Edit(server + "hubSignIn: {roleMap: [{hubRole: 'OPERA*', siteRole: viewer}]}")
		cured(t, "unmapped")
	})
}
