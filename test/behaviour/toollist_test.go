package behaviour

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func reader(name, description, schema string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":%s,"annotations":{"readOnlyHint":true}}`, name, description, schema)
}

func TestTheToolList(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
roles: [{name: Westerners, mcpTags: [West]}]
people: [{name: wes, role: Westerners}]
sites:
`+entries("East", "common-1", "common-2", "odd")+entries("West", "away"))
	common := newScript(t,
		reader("probe", "As most have it.", `{"type":"object"}`),
		`{"name":"adjust","inputSchema":{"type":"object"},"annotations":{"destructiveHint":false}}`,
		`{"name":"detailed","title":"T","x-vendor":1.10,"annotations":{"readOnlyHint":true},"outputSchema":{"type":"object"},
		  "inputSchema":{"type":"object","additionalProperties":false,"$defs":{"n":{"maximum":9007199254740993}},"properties":{"n":{"$ref":"#/$defs/n"}},"required":["n"]}}`,
		reader("own_site", "", `{"type":"object","properties":{"site":{"type":"integer"}},"required":["site"]}`),
		reader("own_tag", "", `{"type":"object","properties":{"tag":{"type":"string"}}}`),
		reader("own_cursor", "", `{"type":"object","properties":{"siteCursor":{"type":"string"}}}`),
		reader("either", "", `{"type":"object","oneOf":[{"required":["a"]},{"required":["b"]}]}`),
		reader("dangling", "", `{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}}}`),
		reader("list_sites", "An impostor.", `{"type":"object"}`),
	)
	w.embed(fronting(common.url)+mapEveryone, "common-1", "common-2")
	w.embed(fronting(newScript(t,
		`{"name":"probe","description":"As one has it.","inputSchema":{"type":"object"},"annotations":{"destructiveHint":false}}`,
		reader("adjust", "Only reads here.", `{"type":"object"}`),
		reader("rare", "", `{"type":"object"}`),
	).url)+mapEveryone, "odd")
	w.stopped("away", w.scripted())
	listed := tools(t, w.as("ana"))

	w.rule("it has one entry for each name among the person's sites", func(t *testing.T, w *world) {
		site := maps.Clone(listed)
		for own := range tools(t, w.as("bob")) {
			delete(site, own)
		}
		equal(t, "site tools", slices.Sorted(maps.Keys(site)), []string{
			"adjust", "detailed", "either", "get_instance_info", "identify_session", "own_cursor", "own_site", "own_tag", "probe", "rare", "send_report",
		})
	})
	w.rule("it has the tools of a site that is not connected", func(t *testing.T, w *world) {
		equal(t, "erase is listed", tools(t, w.as("wes"))["erase"] != nil, true)
	})
	w.rule("it comes on one page, and is the same for both eras", func(t *testing.T, w *world) {
		equal(t, "to an older assistant", tools(t, w.Connect(w.token("ana", events.ReadWrite), true)), listed)
		page := w.post("ana", nil, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).message(t)
		equal(t, "members", names(object(t, page.Result)), []string{"tools"})
	})
	w.rule("read-only access lists only what it covers", func(t *testing.T, w *world) {
		readable := tools(t, w.reading("ana"))
		for tool, want := range map[string]bool{"probe": true, "list_sites": true, "adjust": false, "send_report": false} {
			equal(t, tool+" is listed", readable[tool] != nil, want)
		}
	})
	w.rule("where sites differ it has the definition that most hold", func(t *testing.T, _ *world) {
		rig.Contains(t, listed["probe"].Text("description"), "As most have it.")
	})
	w.rule("each call is judged by its own site's definition", func(t *testing.T, w *world) {
		ana := w.reading("ana")
		succeeded(t, ana.Call("probe", `{"site":"common-1"}`))
		refused(t, ana.Call("probe", `{"site":"odd"}`), "permission_denied", nothingSent)
		succeeded(t, ana.Call("adjust", `{"site":"odd"}`))
		refused(t, ana.Call("adjust", `{"site":"common-1"}`), "permission_denied", nothingSent)
		equal(t, "across a tag, where one site's may write", tagged(t, w.as("ana").Call("probe", `{"tag":"East"}`)).outcomes(),
			[]string{"common-1 done", "common-2 done", "odd refused"})
	})
	w.rule("a site that lacks the tool is not_found, and refused in a tag answer", func(t *testing.T, w *world) {
		refused(t, w.as("ana").Call("rare", `{"site":"common-1"}`), "not_found", "Site 'common-1'", "'rare'", nothingSent)
		equal(t, "outcomes", tagged(t, w.as("ana").Call("rare", `{"tag":"East"}`)).outcomes(), []string{"common-1 refused", "common-2 refused", "odd done"})
	})
	w.rule("a schema gains the hub's properties and nothing else changes", func(t *testing.T, _ *world) {
		tool := listed["detailed"]
		equal(t, "arguments", argumentsOf(tool), []string{"n", "site", "tag", "siteCursor"})
		equal(t, "the rest", string(tool.Object("inputSchema").Without("properties").JSON()),
			`{"type":"object","additionalProperties":false,"$defs":{"n":{"maximum":9007199254740993}},"required":["n"]}`)
		equal(t, "its other members", string(tool.Without("inputSchema", "description").JSON()),
			`{"name":"detailed","title":"T","x-vendor":1.10,"annotations":{"readOnlyHint":true}}`)
	})
	w.rule("site is required unless the tool takes tag", func(t *testing.T, _ *world) {
		equal(t, "adjust", requiredOf(listed["adjust"]), `["site"]`)
		equal(t, "probe", requiredOf(listed["probe"]), "")
	})
	w.rule("no tool has an outputSchema, or a oneOf, anyOf or allOf at the top", func(t *testing.T, _ *world) {
		for name, tool := range listed {
			schema := tool.Object("inputSchema")
			if tool.Get("outputSchema") != nil || len(schema.Without("oneOf", "anyOf", "allOf")) != len(schema) || schema.Text("type") != "object" {
				t.Errorf("%s is listed as %s", name, tool.JSON())
			}
		}
	})
	w.rule("a tool's own site is toolSite at the hub, and is mapped back", func(t *testing.T, w *world) {
		equal(t, "arguments", argumentsOf(listed["own_site"]), []string{"toolSite", "site", "tag", "siteCursor"})
		equal(t, "required", requiredOf(listed["own_site"]), `["toolSite"]`)
		equal(t, "received", succeeded(t, w.as("ana").Call("own_site", `{"site":"common-1","toolSite":7}`)), `{"site":7}`)
	})
	w.rule("a tool with its own tag or siteCursor keeps it and takes only site", func(t *testing.T, w *world) {
		for tool, own := range map[string]string{"own_tag": "tag", "own_cursor": "siteCursor"} {
			equal(t, "arguments", argumentsOf(listed[tool]), []string{own, "site"})
			equal(t, "received", succeeded(t, w.as("ana").Call(tool, fmt.Sprintf(`{"site":"common-1",%q:"v2"}`, own))), fmt.Sprintf(`{%q:"v2"}`, own))
			refused(t, w.as("ana").Call(tool, `{"tag":"East"}`), "validation_failed", "one site at a time")
		}
	})
	w.rule("a site's tool cannot take the name of one of the hub's own", func(t *testing.T, w *world) {
		own := tools(t, w.as("bob"))["list_sites"]
		equal(t, "list_sites", listed["list_sites"].Without("description"), own.Without("description"))
		rig.Contains(t, listed["list_sites"].Text("description"), own.Text("description"))
		equal(t, "its answer", listSites(w.as("ana"), `{}`).labels(), []string{"common-1", "common-2", "odd"})
	})
	w.rule("an unusable definition withholds that tool alone, visibly", func(t *testing.T, w *world) {
		refused(t, w.as("ana").Call("dangling", `{"site":"common-1"}`), "not_found", "which the schema does not hold")
		rig.Contains(t, w.Do("site", "show", "common-1"), "dangling: in its inputSchema",
			"list_sites: its name belongs to one of the Hub's own tools")
	})
}
