package behaviour

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/help"
	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

type reference struct {
	InputSchema  rawjson.Value     `json:"inputSchema"`
	OutputSchema rawjson.Value     `json:"outputSchema"`
	Code         map[string]string `json:"code"`
}

func TestTheHelpTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "a-unreported", "east-lab"))
	// The example holds what a shell, a JavaScript string or a Go string would trip over.
	const awkward = "it's \"$(exit 1)\" `id` \\ %s"
	w.embed(fronting(newScript(t,
		fmt.Sprintf(`{"name":"read_barometer","description":"Gives the air pressure in hectopascals.","annotations":{"readOnlyHint":true},"outputSchema":{"type":"object"},
			"inputSchema":{"type":"object","properties":{"room":{"type":"string","examples":[%q]},"samples":{"type":"integer"}},"required":["room","samples"]}}`, awkward),
		`{"name":"vent_boiler","description":"Lets off steam.","inputSchema":{"type":"object"}}`,
	).url)+mapEveryone, "east-lab")
	search := func(assistant *rig.Assistant, query string) []help.Passage {
		return rig.Structured[struct {
			Results []help.Passage `json:"results"`
		}](assistant, "search_help", fmt.Sprintf(`{"query":%q}`, query)).Results
	}
	// run runs a snippet as ana, and checks that the tool got the example's arguments.
	run := func(t *testing.T, w *world, command *exec.Cmd) string {
		command.Env = append(os.Environ(), "HUB_TOKEN="+w.token("ana", events.ReadOnly))
		output := rig.Must(t, command)
		rig.Contains(t, output, "room", "samples", "$(exit 1)")
		return output
	}
	echoed := func(t *testing.T, result rawjson.Value) {
		t.Helper()
		equal(t, "the argument", object(t, []byte(succeeded(t, resultOf(t, result)))).Text("room"), awkward)
	}

	w.rule("search_help finds the manual's passage on a refusal, for someone with no site", func(t *testing.T, w *world) {
		best := search(w.reading("bob"), "'Accept MCP calls through the Hub' is off at this site")[0]
		rig.Contains(t, best.Source, "docs/")
		rig.Contains(t, best.Text, "Accept MCP calls through the Hub")
	})
	w.rule("search_help finds the person's tools, and nobody else's", func(t *testing.T, w *world) {
		best := search(w.reading("ana"), "air pressure")[0]
		equal(t, "best", []string{best.Source, best.Title}, []string{"tool", "read_barometer"})
		equal(t, "without the grant", len(search(w.as("bob"), "hectopascals")), 0)
		equal(t, "without the access", len(search(w.reading("ana"), "steam")), 0)
	})
	w.rule("search_help needs a query", func(t *testing.T, w *world) {
		refused(t, w.as("ana").Call("search_help", `{"query":" "}`), "validation_failed", "query is required")
	})

	code := rig.Structured[reference](w.reading("ana"), "get_code_wizard_reference", `{"tool":"read_barometer"}`)
	w.rule("get_code_wizard_reference gives the tool's schemas, and code in three languages or one", func(t *testing.T, w *world) {
		equal(t, "inputSchema", code.InputSchema, tools(t, w.as("ana"))["read_barometer"].Get("inputSchema"))
		equal(t, "outputSchema", string(code.OutputSchema), `{"type":"object"}`)
		equal(t, "languages", slices.Sorted(maps.Keys(code.Code)), []string{"curl", "go", "typescript"})
		one := rig.Structured[reference](w.as("ana"), "get_code_wizard_reference", `{"tool":"read_barometer","language":"TypeScript"}`)
		equal(t, "one language", one.Code, map[string]string{"typescript": code.Code["typescript"]})
		equal(t, "it holds the token", strings.Contains(fmt.Sprint(code.Code), w.token("ana", events.ReadOnly)), false)
	})
	w.rule("its curl snippet runs", func(t *testing.T, w *world) {
		need.Program(t, "curl")
		echoed(t, reply{body: run(t, w, exec.Command("sh", "-c", code.Code["curl"]))}.message(t).Result)
	})
	w.rule("its TypeScript snippet runs", func(t *testing.T, w *world) {
		echoed(t, rawjson.Value(run(t, w, rig.NodeScript(t, code.Code["typescript"]))))
	})
	w.rule("its Go snippet runs", func(t *testing.T, w *world) {
		// With this test's own setting, the SDK is already in the build cache.
		info, _ := debug.ReadBuildInfo()
		race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
		command := exec.Command("go", "run", race, rig.WriteFile(t, filepath.Join(t.TempDir(), "main.go"), code.Code["go"]))
		command.Dir = rig.Root() // for the SDK
		echoed(t, rawjson.Value(run(t, w, command)))
	})
	w.rule("it knows only the person's tools, and three languages", func(t *testing.T, w *world) {
		refused(t, w.as("bob").Call("get_code_wizard_reference", `{"tool":"read_barometer"}`), "not_found", "read_barometer")
		refused(t, w.as("ana").Call("get_code_wizard_reference", `{"tool":"list_sites","language":"cobol"}`), "validation_failed", "curl, typescript or go")
	})
}
