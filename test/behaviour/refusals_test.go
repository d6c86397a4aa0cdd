package behaviour

import (
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// The row for a lockdown is in TestLockdown.
func TestWhenACallIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
people: [{name: dee, role: Operators}]
sites:
  - {label: disabled, tags: [East], enabled: false}
`+entries("East", "good", "east-lab", "unreported", "away", "old", "unmapping", "closing", "limited")+entries("West", "ungranted"))
	server := fronting(w.server.url)
	w.start("good", server+"hubSignIn: {roleMap: [{hubRole: '*', siteRole: operator}], disabledUsers: [dee]}")
	w.embed(w.scripted(), "ungranted")
	w.embed(server+"hubSignIn: {useHub: false}", "east-lab")
	read := func(w *world, arguments string) rig.Result { return w.as("ana").Call("read", arguments) }

	// unawares has a site change its settings, and get a call before the hub has heard of that.
	unawares := func(t *testing.T, w *world, label, settings string) rig.Result {
		wire, a := newValve(t, w.URL), w.server.ok()
		site := w.startThrough(wire.url, label, w.scripted())
		open := wire.hold(t)
		site.Edit(settings)
		wire.awaitReport(t)
		result := begin(t, w.as("ana"), "read", a.at(label))
		wire.awaitStatements(t, 1)
		open()
		defer neverRan(t, a)
		return result()
	}

	w.rule("no site has the label: not_found", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":"nowhere"}`), "not_found", "'nowhere'", nothingSent)
	})
	w.rule("the role does not hold the grant at the site: not_found, as if there were no such site", func(t *testing.T, w *world) {
		for _, tool := range []string{"read", "write", "no_such_tool"} {
			hidden, missing := w.as("ana").Call(tool, `{"site":"ungranted"}`), w.as("ana").Call(tool, `{"site":"nowhere"}`)
			refused(t, hidden, "not_found", "'ungranted'")
			equal(t, "message", hidden.Text(), strings.ReplaceAll(missing.Text(), "nowhere", "ungranted"))
		}
	})
	w.rule("no tag has the name: not_found", func(t *testing.T, w *world) {
		refused(t, read(w, `{"tag":"North"}`), "not_found", "'North'", nothingSent)
	})
	w.rule("no site has the tool: not_found", func(t *testing.T, w *world) {
		for _, arguments := range []string{`{}`, `{"site":"good"}`} {
			refused(t, w.as("ana").Call("raed", arguments), "not_found", "'raed'", nothingSent)
		}
	})
	w.rule("both site and tag were sent: validation_failed", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":"good","tag":"East"}`), "validation_failed", "not both", nothingSent)
	})
	w.rule("neither site nor tag was sent: validation_failed", func(t *testing.T, w *world) {
		for _, arguments := range []string{`{}`, `null`, `{"site":null,"tag":" "}`} {
			refused(t, read(w, arguments), "validation_failed", "site", "tag", nothingSent)
		}
	})
	w.rule("the arguments are not what the hub can read: validation_failed", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":7}`), "validation_failed", "site must be a string")
		refused(t, read(w, `{"site":"good","site":"ungranted"}`), "validation_failed", "each member once")
		refused(t, read(w, `["good"]`), "validation_failed", "JSON object")
	})
	w.rule("the site is disabled at the Hub: operation_refused", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":"disabled"}`), "operation_refused", "Site 'disabled'", "disabled at the Hub")
	})
	w.rule("the site has not reported its Hub settings: operation_refused", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":"unreported"}`), "operation_refused", "Site 'unreported'", "has not yet told")
	})
	w.rule("its report says that it would refuse: operation_refused, naming the setting", func(t *testing.T, w *world) {
		refused(t, read(w, `{"site":"east-lab"}`), "operation_refused", "Site 'east-lab' does not take this call from the Hub: "+
			"'Use Hub' is off at this site (System Configuration, Remote Management Hub, Hub Sign-In tab). Nothing was sent.")
	})
	w.rule("the site is not connected: operation_refused", func(t *testing.T, w *world) {
		w.stopped("away", w.scripted())
		refused(t, read(w, `{"site":"away"}`), "operation_refused", "Site 'away' is not connected")
	})
	w.rule("the site gave no answer in time: operation_refused", func(t *testing.T, w *world) {
		w.set(admin.Settings{SiteAnswerSeconds: new(1)})
		a, release := w.server.holding()
		defer release()
		refused(t, read(w, a.at("good")), "operation_refused", "Site 'good'")
	})
	w.rule("the site's version does not take MCP calls: operation_refused", func(t *testing.T, w *world) {
		w.embedWith([]string{}, w.scripted(), "old")
		refused(t, read(w, `{"site":"old"}`), "operation_refused", "Site 'old'", "version does not take MCP calls")
	})
	w.rule("the site refused the statement as the Hub role is not mapped: permission_denied", func(t *testing.T, w *world) {
		refused(t, unawares(t, w, "unmapping", server), "permission_denied", "Site 'unmapping' refused", "'Operators' matches no 'Role Map' entry")
	})
	w.rule("the site refused the statement as the Hub user is disabled: permission_denied", func(t *testing.T, w *world) {
		a := w.server.ok()
		refused(t, w.as("dee").Call("read", a.at("good")), "permission_denied", "Site 'good' refused", "'dee' is disabled")
		neverRan(t, a)
	})
	w.rule("the site refused the statement as a switch is off: operation_refused", func(t *testing.T, w *world) {
		result := unawares(t, w, "closing", server+"hubSignIn: {acceptMcpCalls: false, roleMap: [{hubRole: '*', siteRole: operator}]}")
		refused(t, result, "operation_refused", "Site 'closing' refused", "'Accept MCP calls through the Hub' is off")
	})
	w.rule("the site refused the statement at a limit: operation_refused", func(t *testing.T, w *world) {
		w.embed(w.scripted()+"limits: {callsInFlight: 1}", "limited")
		a, release := w.server.holding()
		first := begin(t, w.as("ana"), "read", a.at("limited"))
		a.awaitVisits(t, 1)
		refused(t, read(w, a.at("limited")), "operation_refused", "Site 'limited' refused", "limits.callsInFlight")
		release()
		succeeded(t, first())
	})
	w.rule("the site could not run the call: internal_error", func(t *testing.T, w *world) {
		refused(t, read(w, w.server.answering(nil).at("good")), "internal_error", "Site 'good' could not run the call", "on fire")
	})
	w.rule("its answer could not be read: internal_error", func(t *testing.T, w *world) {
		for _, answer := range []string{`"done"`, `{"content":[`, `{"isError":true,"isError":false}`} {
			refused(t, w.as("ana").Call("write", w.server.answering(rawjson.Value(answer)).at("good")), "internal_error", "'good'", mayHaveRun)
		}
	})
	w.rule("a refusal from the tool itself comes back as the site wrote it", func(t *testing.T, w *world) {
		const own = `{"content":[{"type":"text","text":"conflict: the door is open"}],"isError":true,"structuredContent":{"code":"conflict"},"resultType":"complete"}`
		equal(t, "result", string(read(w, w.server.answering(rawjson.Value(own)).at("good")).Raw), own)
	})
	w.rule("a refusal is in the log under its callId", func(t *testing.T, w *world) {
		result := read(w, `{"site":"elsewhere"}`)
		rig.Contains(t, rig.Must(t, w.Replay("call", result.CallID)), "not_found", "elsewhere", "ana")
	})
}
