package behaviour

import (
	"context"
	"net/http"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// The lockdowns, which a call also needs to be clear of, are in TestLockdown.
func TestWhatACallNeeds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
roles: [{name: Temps, mcpTags: [East]}, {name: Strangers, mcpTags: [East]}]
people: [{name: tem, role: Temps}, {name: stu, role: Strangers}, {name: leaver, role: Operators}]
sites:
  - {label: disabled-and-unreported, tags: [East], enabled: false}
  - {label: ungranted-and-disabled, tags: [West], enabled: false}
`+entries("East", "watched", "unreported", "away", "away-and-off", "fragile"))
	wire := newValve(t, w.URL)
	w.startThrough(wire.url, "watched", fronting(w.server.url)+
		"hubSignIn: {roleMap: [{hubRole: Operators, siteRole: operator}, {hubRole: Temps, siteRole: operator}]}")
	// unsent checks on the wire that the hub sent nothing: only the call that follows has a statement.
	unsent := func(t *testing.T, w *world, call func()) {
		t.Helper()
		before := wire.statements.Load()
		call()
		succeeded(t, w.as("ana").Call("read", `{"site":"watched"}`))
		equal(t, "statements sent", wire.statements.Load()-before, 1)
	}

	w.rule("the site is enabled at the Hub", func(t *testing.T, w *world) {
		unsent(t, w, func() {
			w.Do("site", "disable", "watched")
			refused(t, w.as("ana").Call("read", `{"site":"watched"}`), "operation_refused", "disabled at the Hub", nothingSent)
			w.Do("site", "enable", "watched")
		})
	})
	w.rule("the person's role holds the MCP grant at the site", func(t *testing.T, w *world) {
		tem := w.as("tem")
		succeeded(t, tem.Call("read", `{"site":"watched"}`))
		unsent(t, w, func() {
			w.Do("revoke", "Temps", "East")
			refused(t, tem.Call("read", `{"site":"watched"}`), "not_found", nothingSent)
		})
	})
	w.rule("the site has reported its Hub settings", func(t *testing.T, w *world) {
		refused(t, w.as("ana").Call("read", `{"site":"unreported"}`), "operation_refused", "has not yet told", nothingSent)
	})
	w.rule("the report says that the site takes calls for this person", func(t *testing.T, w *world) {
		unsent(t, w, func() {
			refused(t, w.as("stu").Call("read", `{"site":"watched"}`), "operation_refused", "'Strangers' matches no 'Role Map' entry", nothingSent)
		})
	})
	w.rule("the site's tunnel is connected", func(t *testing.T, w *world) {
		w.stopped("away", w.scripted())
		refused(t, w.as("ana").Call("read", `{"site":"away"}`), "operation_refused", "Site 'away' is not connected", nothingSent)
	})
	w.rule("the site is not paused, and explain agrees with the call", func(t *testing.T, w *world) {
		w.Do("actors", "pause", "watched", "1h")
		refused(t, w.as("ana").Call("read", `{"site":"watched"}`), "operation_refused", "Site 'watched' is paused", nothingSent)
		rig.Contains(t, w.Do("explain", "ana", "watched"), "no  The site is not paused", "ana cannot call watched.")
		w.Do("actors", "resume", "watched")
		rig.Contains(t, w.Do("explain", "ana", "watched"), "ana can call watched.")
	})
	w.rule("the person is enabled and their token is good", func(t *testing.T, w *world) {
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{"site":"watched"}}}`
		equal(t, "at first", w.post("leaver", nil, call).status, http.StatusOK)
		unsent(t, w, func() {
			w.Do("person", "disable", "leaver")
			w.post("leaver", nil, call).is(t, http.StatusUnauthorized, "disabled")
		})
	})
	w.rule("the checks go access, arguments, label and grant, enabled, report, connected", func(t *testing.T, w *world) {
		w.stopped("away-and-off", fronting(w.server.url)+"hubSignIn: {useHub: false}")
		ana := w.as("ana")
		refused(t, w.reading("ana").Call("write", `{"site":"nowhere","tag":"East"}`), "permission_denied")
		refused(t, ana.Call("write", `{"site":"nowhere","tag":"East"}`), "validation_failed")
		refused(t, ana.Call("write", `{"site":"ungranted-and-disabled"}`), "not_found")
		refused(t, ana.Call("write", `{"site":"disabled-and-unreported"}`), "operation_refused", "disabled")
		refused(t, ana.Call("write", `{"site":"away-and-off"}`), "operation_refused", "'Use Hub' is off")
	})
	w.rule("a new hub waits 55 seconds for an answer, and no hub more than 60", func(t *testing.T, w *world) {
		equal(t, "default", *rig.API[admin.Settings](w.Hub, http.MethodGet, "/settings", struct{}{}).SiteAnswerSeconds, 55)
		rig.Contains(t, rig.Try(t, w.Command("settings", "set", "siteAnswerSeconds=61")).Stderr, "siteAnswerSeconds must be 1 to 60")
	})
	w.rule("a call that gets no answer may still have run", func(t *testing.T, w *world) {
		w.set(admin.Settings{SiteAnswerSeconds: new(1)})
		open := wire.hold(t)
		refused(t, w.as("ana").Call("write", w.server.ok().at("watched")), "operation_refused", "Site 'watched' gave no answer within 1 second", mayHaveRun, "check before trying it again")
		open()
	})
	w.rule("a call whose connection is lost may still have run, and get_call settles it", func(t *testing.T, w *world) {
		ana, site := w.as("ana"), w.start("fragile", w.scripted())
		a := w.server.act(func(context.Context, visit) rawjson.Value {
			site.Kill()
			return text("too late")
		})
		result := ana.Call("write", a.at("fragile"))
		refused(t, result, "operation_refused", "lost its connection to site 'fragile'", mayHaveRun)
		state := func() string {
			return object(t, ana.Call("get_call", `{"callId":"`+result.CallID+`"}`).StructuredContent).Text("state")
		}
		equal(t, "while the site is away", state(), "pending")
		refused(t, w.Connect(w.token("stu", events.ReadOnly), false).Call("get_call", `{"callId":"`+result.CallID+`"}`), "not_found")
		site.Start()
		rig.Eventually(t, "the site has accounted for the call", func() bool { return state() != "pending" })
		equal(t, "once it is back", state(), "unknown") // it died with the tool running
		equal(t, "times sent", len(a.visited()), 1)
	})
}
