package behaviour

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/test/rig"
)

func TestSiteToolsOnAHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
roles: [{name: Engineers, mcpTags: [East]}, {name: Guards, mcpTags: [East]}, {name: Scripters, mcpTags: [West]}]
people: [{name: eng, role: Engineers}, {name: gus, role: Guards}, {name: sam, role: Scripters}]
sites:
`+entries("East", "east-lab")+entries("West", "west-lab"))
	w.start("east-lab", rig.SampleServer+`
siteRoles: {security: {access: read-only}}
hubSignIn:
  roleMap: [{hubRole: Engineers, siteRole: admin}, {hubRole: Guards, siteRole: security}, {hubRole: "*", siteRole: operator}]
`)
	w.start("west-lab", w.scripted())

	w.rule("the hub lists every tool that a site lists, but the user and role tools", func(t *testing.T, w *world) {
		listed := tools(t, w.as("ana"))
		delete(listed, "find_site_tools") // Its site only narrows the search.
		delete(listed, "list_site_calls") // Likewise.
		maps.DeleteFunc(listed, func(_ string, tool rawjson.Object) bool { return !slices.Contains(argumentsOf(tool), "site") })
		equal(t, "site tools", slices.Sorted(maps.Keys(listed)), []string{
			"export_configuration", "get_energy_use", "get_instance_info", "get_object", "get_zone_status",
			"identify_session", "restart_controller", "send_report", "set_zone_state",
		})
	})
	w.rule("the user and role tools are refused, even to a site's administrator", func(t *testing.T, w *world) {
		for _, tool := range []string{"list_users", "set_user_role"} {
			refused(t, w.as("eng").Call(tool, `{"site":"east-lab"}`), "not_found", "east-lab", tool, "only for use at the site")
		}
	})
	w.rule("a tool keeps its name and arguments, takes site, and its description says so", func(t *testing.T, w *world) {
		tool := tools(t, w.as("ana"))["set_zone_state"]
		equal(t, "arguments", argumentsOf(tool), []string{"zone", "state", "site"})
		equal(t, "required", requiredOf(tool), `["zone","state","site"]`)
		own, added, _ := strings.Cut(tool.Text("description"), "\n\n")
		equal(t, "description", own, "Arms, disarms or bypasses an alarm zone. The person is asked to confirm.")
		rig.Contains(t, added, "`site`")
	})
	w.rule("the site gets the arguments as they were sent, without site", func(t *testing.T, w *world) {
		got := succeeded(t, w.as("sam").Call("read", `{"z":9007199254740993,"site":"west-lab","a":[1.10,"\u00e9"]}`))
		equal(t, "arguments", got, `{"z":9007199254740993,"a":[1.10,"\u00e9"]}`)
	})
	w.rule("the answer comes back as the site sent it", func(t *testing.T, w *world) {
		const sent = `{"novel":1.10,"content":[{"type":"hologram","depth":9007199254740993}],"_meta":{"b":1e2,"a":"\u00e9"}}`
		arguments := w.server.answering(rawjson.Value(sent)).at("west-lab")
		older := w.Connect(w.token("sam", events.ReadWrite), true)
		equal(t, "to an older assistant", string(older.Call("read", arguments).Raw), sent)
		equal(t, "to a 2026-07-28 assistant", string(w.as("sam").Call("read", arguments).Raw), strings.TrimSuffix(sent, "}")+`,"resultType":"complete"}`)
	})
	w.rule("the site runs the call as the person in the hub's statement", func(t *testing.T, w *world) {
		session := object(t, w.reading("gus").Call("identify_session", `{"site":"east-lab"}`).StructuredContent)
		got := []string{session.Text("person"), session.Text("hubRole"), session.Text("siteRole"), session.Text("access")}
		equal(t, "session", got, []string{"gus", "Guards", "security", "read-only"})
	})
	w.rule("an assistant cannot say who the caller is", func(t *testing.T, w *world) {
		a := w.server.ok()
		meta := object(t, []byte(`{"sitehub/caller":{"person":"eng"},"Sitehub/Caller":{"person":"eng"},"example.com/note":1.10}`))
		if _, err := w.as("sam").CallTool(t.Context(), mcpclient.Call{Name: "read", Arguments: rawjson.Value(a.at("west-lab")), Meta: meta}); err != nil {
			t.Fatal(err)
		}
		got := a.visited()[0].Meta
		equal(t, "caller", got.Object("sitehub/caller").Text("person"), "sam")
		equal(t, "other spelling", got.Get("Sitehub/Caller"), nil)
		equal(t, "the assistant's own _meta", string(got.Get("example.com/note")), "1.10")
	})
	w.rule("the hub checks that the person's access covers the tool", func(t *testing.T, w *world) {
		a := w.server.ok()
		refused(t, w.reading("sam").Call("write", a.at("west-lab")), "permission_denied", "read-only", nothingSent)
		neverRan(t, a)
		succeeded(t, w.reading("sam").Call("read", a.at("west-lab")))
		succeeded(t, w.as("sam").Call("write", a.at("west-lab")))
	})
	w.rule("the site checks zone permissions against the person's Hub user", func(t *testing.T, w *world) {
		for person, want := range map[string][]string{
			"ana": {"lobby", "server-room", "warehouse"},
			"gus": {"lobby", "vault", "warehouse"},
			"eng": {"lobby", "server-room", "vault", "warehouse"},
		} {
			status := w.as(person).Call("get_zone_status", `{"site":"east-lab"}`)
			equal(t, person+"'s zones", slices.Sorted(slices.Values(names(object(t, status.StructuredContent).Object("zones")))), want)
		}
		vault := w.as("ana").Call("get_zone_status", `{"site":"east-lab","zone":"vault"}`)
		equal(t, "the vault", vault.Text(), "permission_denied: the site role 'operator' has no permission for the zone 'vault'")
	})
	w.rule("the site checks whether a tool needs an administrator", func(t *testing.T, w *world) {
		equal(t, "an operator", w.as("ana").Call("restart_controller", `{"site":"east-lab"}`).Text(), "permission_denied: this needs an administrator at the site")
		rig.Contains(t, succeeded(t, w.as("eng").Call("restart_controller", `{"site":"east-lab"}`)), `"restarts":1`)
	})
	w.rule("a site role that only reads cannot write, whatever the token allows", func(t *testing.T, w *world) {
		refused(t, w.as("gus").Call("restart_controller", `{"site":"east-lab"}`), "permission_denied", "east-lab", "only reads")
	})
	w.rule("a change that a person confirms is made in their name", func(t *testing.T, w *world) {
		ana := w.as("ana")
		ana.Ask = sayingYes
		succeeded(t, ana.Call("set_zone_state", `{"site":"east-lab","zone":"lobby","state":"bypassed"}`))
		rig.Contains(t, succeeded(t, ana.Call("get_object", `{"site":"east-lab","id":"lobby"}`)), `"state":"bypassed"`, `"changedBy":"ana"`)
	})
	w.rule("get_instance_info, identify_session and send_report run at a site", func(t *testing.T, w *world) {
		for _, tool := range []string{"get_instance_info", "identify_session", "send_report"} {
			refused(t, w.as("sam").Call(tool, `{}`), "validation_failed", "site")
		}
		info := object(t, w.as("sam").Call("get_instance_info", `{"site":"west-lab"}`).StructuredContent)
		equal(t, "the site that answered", info.Text("site"), "west-lab")
	})
	w.rule("only the hub's own tools take no site", func(t *testing.T, w *world) {
		listed := tools(t, w.as("ana"))
		for _, own := range []string{"list_sites", "search_help", "get_code_wizard_reference", "get_call", "list_site_calls"} {
			if listed[own] == nil {
				t.Errorf("%s is not listed", own)
			}
		}
		own := tools(t, w.as("bob")) // he has no site
		for name, tool := range listed {
			equal(t, name+" takes site", slices.Contains(argumentsOf(tool), "site"), own[name] == nil || name == "find_site_tools" || name == "list_site_calls")
		}
		refused(t, w.as("ana").Call("list_sites", `{"site":"east-lab"}`), "validation_failed", "no argument 'site'")
	})
	w.rule("site matches ignoring case and surrounding spaces", func(t *testing.T, w *world) {
		a := w.server.ok()
		succeeded(t, w.as("sam").Call("read", a.at(" West-LAB ")))
		equal(t, "ran at", a.sites(), []string{"west-lab"})
	})
	w.rule("every call is in the log, without its secrets or its answer", func(t *testing.T, w *world) {
		a := w.server.answering(text("the combination is 7741"))
		succeeded(t, w.as("sam").Call("export_configuration", fmt.Sprintf(`{"site":"west-lab","act":%d,"apiKey":"hunter2"}`, a.number)))
		logged := w.Events("--tool", "export_configuration", "--person", "sam")
		if len(logged) != 1 || strings.Contains(string(logged[0].Body), "hunter2") || strings.Contains(string(logged[0].Body), "combination") {
			t.Fatalf("logged %s", encode(logged))
		}
		rig.Contains(t, string(logged[0].Body), `"outcome":"done"`, "[masked]", "west-lab", "sam")
	})
}
