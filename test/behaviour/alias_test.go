package behaviour

import (
	"fmt"
	"slices"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/test/rig"
)

func TestAliases(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "lab"))
	server := rig.NewScripted(t, rig.Older)
	echo := func(c *rig.ScriptedCall) string {
		return rig.Text(c.Params.Text("name") + " " + string(c.Params.Get("arguments")))
	}
	server.Define(`{"name":"mail.search","inputSchema":{"properties":{"$filter":{}}}}`, echo)
	w.embed(server.Settings()+"tools: {readOnly: [mail.search]}", "lab")
	alias := tooldef.ListedName("mail.search")
	listed := tools(t, w.as("ana"))[alias]
	filter := argumentsOf(listed)[0]

	w.rule("the listing has the site's class", func(t *testing.T, _ *world) {
		equal(t, "readOnlyHint", listed.Object("annotations").IsTrue("readOnlyHint"), true)
	})
	w.rule("either name reaches the server as its own", func(t *testing.T, w *world) {
		for tool, argument := range map[string]string{alias: filter, "mail.search": "$filter"} {
			answer := w.as("ana").Call(tool, fmt.Sprintf(`{"site":"lab",%q:1.10}`, argument))
			equal(t, "received", succeeded(t, answer), `mail.search {"$filter":1.10}`)
		}
	})
	w.rule("so it does across a tag and in a job", func(t *testing.T, w *world) {
		ana := w.as("ana")
		rig.Contains(t, succeeded(t, ana.Call(alias, fmt.Sprintf(`{"tag":"East",%q:2}`, filter))), `mail.search {\"$filter\":2}`)
		started := ana.Call("start_job", fmt.Sprintf(`{"tool":%q,"tag":"East","arguments":{%q:3}}`, alias, filter))
		job := object(t, rawjson.Value(succeeded(t, started))).Text("jobId")
		rig.Contains(t, succeeded(t, ana.Call("get_job", fmt.Sprintf(`{"jobId":%q,"waitSeconds":20}`, job))), `mail.search {\"$filter\":3}`)
	})
	w.rule("the log has only the real names", func(t *testing.T, w *world) {
		var logged []string
		for _, event := range w.Events("--type", "CallFinished") {
			call := rig.Decode[events.CallFinished](t, event.Body)
			if call.Tool != "start_job" && call.Tool != "get_job" {
				logged = append(logged, call.Tool)
				rig.Contains(t, call.Request.Arguments, `"$filter"`)
			}
		}
		equal(t, "tools", slices.Compact(logged), []string{"mail.search"})
	})
	w.rule("an argument under both its names is refused", func(t *testing.T, w *world) {
		refused(t, w.as("ana").Call(alias, fmt.Sprintf(`{"site":"lab",%q:1,"$filter":2}`, filter)), "validation_failed", filter, nothingSent)
	})
	w.rule("the code reference knows both names", func(t *testing.T, w *world) {
		for _, name := range []string{alias, "mail.search"} {
			rig.Contains(t, succeeded(t, w.as("ana").Call("get_code_wizard_reference", fmt.Sprintf(`{"tool":%q}`, name))), alias, "lab")
		}
	})
}
