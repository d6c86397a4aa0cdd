package interop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// A step is one call. Each script leaves its server as it found it, so that it can be run again.
type step struct {
	tool, arguments string
	says            string // part of the result, so that equal failures cannot pass
}

func filesystemScript(share string) []step {
	path := func(name string) string { return fmt.Sprintf(`{"path":%q}`, filepath.Join(share, name)) }
	return []step{
		{"list_allowed_directories", `{}`, filepath.Base(share)},
		{"write_file", `{"path":"notes/today.txt","content":"één \"regel\"\n\t<b>&</b> 🦊\u2028"}`, "Successfully"},
		{"read_text_file", path("notes/today.txt"), "🦊"},
		{"edit_file", `{"path":"notes/today.txt","edits":[{"oldText":"één","newText":"twee"}]}`, "+twee"},
		{"read_multiple_files", `{"paths":["notes/today.txt","absent.txt"]}`, "ENOENT"},
		{"read_media_file", path("dot.png"), "image/png"},
		{"directory_tree", path(""), "today.txt"},
		{"search_files", `{"path":".","pattern":"**/*.txt"}`, "today.txt"},
		{"read_text_file", path("absent.txt"), `"isError":true`},
		{"read_text_file", `{"path":7}`, `"isError":true`},
	}
}

var memoryScript = []step{
	{"create_entities", `{"entities":[{"name":"pump","entityType":"machine","observations":["hums"]},{"name":"hall","entityType":"room","observations":[]}]}`, "hums"},
	{"create_relations", `{"relations":[{"from":"pump","to":"hall","relationType":"stands in"}]}`, "stands in"},
	{"add_observations", `{"observations":[{"entityName":"pump","contents":["leaks at 1.10 bar"]}]}`, "1.10"},
	{"search_nodes", `{"query":"leaks"}`, "pump"},
	{"read_graph", `{}`, "stands in"},
	{"delete_entities", `{"entityNames":["pump","hall"]}`, "deleted"},
	{"open_nodes", `{"names":["pump"]}`, `"entities":[]`},
}

var everythingScript = []step{
	{"echo", `{"message":"héllo"}`, "Echo: héllo"},
	{"get-sum", `{"a":0.1,"b":0.2}`, "0.30000000000000004"},
	{"get-tiny-image", `{}`, "image/png"},
	{"get-annotated-message", `{"messageType":"error","includeImage":true}`, "audience"},
	{"get-structured-content", `{"location":"Chicago"}`, "humidity"},
	{"get-resource-links", `{"count":3}`, "resource_link"},
	{"trigger-long-running-operation", `{"duration":0.3,"steps":3}`, "completed"},
}

func TestNpmServersAnswerThroughTheHubAsTheyDoDirectly(t *testing.T) {
	t.Parallel()
	share, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	rig.WriteFile(t, filepath.Join(share, "dot.png"), "\x89PNG\r\n\x1a\n")
	rig.WriteFile(t, filepath.Join(share, "notes", "today.txt"), "")
	servers := []struct {
		label    string
		server   target
		script   []step
		withheld []string
	}{
		{"filesystem", target{Command: npmProgram(t, "server-filesystem", share)}, filesystemScript(share), nil},
		{"memory", target{Command: npmProgram(t, "server-memory"), Env: map[string]string{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "memory.jsonl")}}, memoryScript, nil},
		{"everything", target{Command: npmProgram(t, "server-everything", "stdio")}, everythingScript, []string{"simulate-research-query"}}, // only a task
	}
	hub := rig.NewHub(t)
	token := hub.Token("ana", events.ReadWrite)
	var assistants []*assistant
	for library := range protocols {
		assistants = append(assistants, startAssistant(t, target{Library: library, URL: hub.URL + "/mcp", Token: token}))
	}

	for _, s := range servers {
		s.server.Library = "sdk"
		direct := startAssistant(t, s.server)
		site := hub.NewSite(s.label, settingsFor(s.server))
		var want []outcome
		for _, step := range s.script {
			want = append(want, direct.call(step.tool, step.arguments))
			rig.Contains(t, string(want[len(want)-1].Result), step.says)
		}
		offered := slices.DeleteFunc(direct.toolNames(), func(name string) bool { return slices.Contains(s.withheld, name) })
		rig.Eventually(t, s.label+" has reported every tool", func() bool { return len(missing(offered, site.View().Tools)) == 0 })
		for _, a := range assistants {
			if absent := missing(offered, a.toolNames()); len(absent) > 0 {
				t.Errorf("%s does not list %v", a.library, absent)
			}
			for i, step := range s.script {
				compare(t, a.library+": "+step.tool, a.call(step.tool, at(s.label, step.arguments)), want[i])
			}
			if s.label == "everything" {
				elicitationReachesThePerson(t, a, direct)
			}
		}
	}
	if text, _ := os.ReadFile(filepath.Join(share, "notes", "today.txt")); !bytes.HasPrefix(text, []byte("twee")) {
		t.Errorf("the file holds %q", text)
	}
}

func elicitationReachesThePerson(t *testing.T, a, direct *assistant) {
	for reply, says := range map[string]string{`{"action":"accept","content":{"name":"Ana","check":true}}`: "Name: Ana", `{"action":"decline"}`: "declined"} {
		a.reply, direct.reply = reply, reply
		got, want := a.call("trigger-elicitation-request", at("everything", `{}`)), direct.call("trigger-elicitation-request", `{}`)
		compare(t, a.library+": trigger-elicitation-request", got, want)
		rig.Contains(t, got.tool.Text(), says)
		if len(got.Questions) == 0 {
			t.Fatalf("%s was asked nothing", a.library)
		}
		asked := got.Questions[len(got.Questions)-1]
		rig.Contains(t, asked.Message, "'everything'", "EVERYTHING", "trigger-elicitation-request", want.Questions[0].Message)
		if !bytes.Equal(rawjson.Canonical(asked.Schema), rawjson.Canonical(want.Questions[0].Schema)) {
			t.Errorf("%s got the form\n%s, want\n%s", a.library, asked.Schema, want.Questions[0].Schema)
		}
	}
}

func compare(t *testing.T, what string, got, want outcome) {
	t.Helper()
	result, _ := rawjson.ParseObject(got.Result)
	if got.Protocol == mcpwire.Stateless {
		result = result.Without("resultType") // which that revision requires
	}
	if !bytes.Equal(rawjson.Canonical(result.JSON()), rawjson.Canonical(want.Result)) {
		t.Errorf("%s gave\n%.2000s, and directly\n%.2000s", what, got.Result, want.Result)
	}
	// A client may drop the notice that arrives together with the result.
	if len(got.Progress) < len(want.Progress)-1 {
		t.Errorf("%s made progress %v, and directly %v", what, got.Progress, want.Progress)
	}
}

func at(site, arguments string) string {
	return strings.Replace(fmt.Sprintf(`{"site":%q,%s`, site, arguments[1:]), ",}", "}", 1)
}

func missing(wanted, held []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(held, name) })
}
