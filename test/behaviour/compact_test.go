package behaviour

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

type foundTools struct {
	Total      int    `json:"total"`
	NextCursor string `json:"nextCursor"`
	Tools      []struct {
		Name      string   `json:"name"`
		SiteCount int      `json:"siteCount"`
		Sites     []string `json:"sites"`
	} `json:"tools"`
	Instructions []struct {
		Text string `json:"text"`
	} `json:"instructions"`
}

func (f foundTools) lines() (lines []string) {
	for _, tool := range f.Tools {
		lines = append(lines, fmt.Sprint(tool.Name, " ", tool.SiteCount, " ", tool.Sites))
	}
	return lines
}

func TestALargeMixedFleet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "tags: [Mixed, Secret]\nsites:\n"+entries("Mixed", "alpha", "beta", "gamma", "guided")+entries("Secret", "hidden")+`
roles:
  - {name: Full, mcpTags: [Mixed]}
  - {name: Small, mcpTags: [Mixed], toolList: compact}
  - {name: Spies, mcpTags: [Secret]}
people: [{name: fay, role: Full}, {name: sam, role: Small}, {name: spy, role: Spies}]`)
	const reads = `{"name":%q,"description":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
	many := []string{`{"name":"read","description":"Clears.","inputSchema":{"type":"object"},"annotations":{"destructiveHint":false}}`}
	for _, name := range numbered("filler", 130) {
		many = append(many, fmt.Sprintf(reads, name, strings.Repeat("Padding. ", 50)))
	}
	odd := newScript(t, many...)
	guide := mcp.NewServer(&mcp.Implementation{Name: "guide", Version: "1"}, &mcp.ServerOptions{Instructions: "Knock first."})
	guide.AddTool(&mcp.Tool{Name: "openDoor", InputSchema: rawjson.Value(`{"type":"object"}`)}, nil)
	w.embed(w.scripted(), "alpha", "beta")
	w.embed(fronting(odd.url)+mapEveryone, "gamma")
	w.embed(fronting(serveMCP(t, guide))+mapEveryone, "guided")
	w.embed(fronting(newScript(t, scriptTools[1], fmt.Sprintf(reads, "find_site_tools", "Ours.")).url)+mapEveryone, "hidden")
	find := func(assistant *rig.Assistant, arguments string) foundTools {
		return rig.Structured[foundTools](assistant, "find_site_tools", arguments)
	}

	w.rule("each definition is found with its sites, within the grant and the access", func(t *testing.T, w *world) {
		equal(t, "read", find(w.as("fay"), `{"query":"read"}`).lines()[:2], []string{"read 2 [alpha beta]", "read 1 [gamma]"})
		equal(t, "write", find(w.as("fay"), `{"query":"write"}`).lines()[0], "write 2 [alpha beta]")
		equal(t, "read-only", find(w.reading("fay"), `{"query":"clears"}`).Total, 0)
		refused(t, w.as("fay").Call("find_site_tools", `{"site":"hidden"}`), "not_found", "No site has the label")
	})
	w.rule("a tool comes with its server's instructions", func(t *testing.T, w *world) {
		found := find(w.as("fay"), `{"query":"door","site":"guided"}`)
		equal(t, "tools", found.lines(), []string{"openDoor 1 [guided]"})
		equal(t, "instructions", fmt.Sprint(found.Instructions), "[{Knock first.}]")
	})
	w.rule("pages give every tool once", func(t *testing.T, w *world) {
		assistant := w.as("fay")
		page := find(assistant, `{"query":"filler"}`)
		lines := page.lines()
		for page.NextCursor != "" {
			page = find(assistant, fmt.Sprintf(`{"query":"filler","cursor":%q}`, page.NextCursor))
			lines = append(lines, page.lines()...)
		}
		equal(t, "entries", len(lines), 130)
		equal(t, "distinct entries", len(slices.Compact(slices.Sorted(slices.Values(lines)))), 130)
	})
	w.rule("a listed tool says that sites differ, and a not_found says which have it", func(t *testing.T, w *world) {
		listed := tools(t, w.as("fay"))
		rig.Contains(t, listed["read"].Text("description"), "differs between your sites")
		equal(t, "write differs", strings.Contains(listed["write"].Text("description"), "differs"), false)
		refused(t, w.as("fay").Call("write", `{"site":"gamma"}`), "not_found", "Your sites that have it: alpha, beta.")
	})
	w.rule("the compact list has only the hub's tools, and is under 16 KB", func(t *testing.T, w *world) {
		listed := tools(t, w.as("sam"))
		size := 0
		for _, definition := range listed {
			size += len(definition.JSON()) + 1
		}
		t.Logf("the compact list has %d bytes", size)
		if size >= 16_000 || listed["read"] != nil || listed["run_read_tool"] == nil || listed["run_write_tool"] == nil {
			t.Errorf("%d bytes of %v", size, slices.Sorted(maps.Keys(listed)))
		}
		equal(t, "run_write_tool for read-only access", tools(t, w.reading("sam"))["run_write_tool"], nil)
		equal(t, "run_read_tool in the full list", tools(t, w.as("fay"))["run_read_tool"], nil)
	})
	w.rule("run_read_tool runs no write at any site", func(t *testing.T, w *world) {
		write := odd.ok()
		refused(t, w.as("sam").Call("run_read_tool", `{"tool":"read","arguments":`+write.at("gamma")+`}`), "validation_failed", "'gamma'")
		outcomes := tagged(t, w.as("sam").Call("run_read_tool", `{"tool":"read","tag":"Mixed"}`)).outcomes()
		equal(t, "outcomes", outcomes, []string{"alpha done", "beta done", "gamma refused", "guided refused"})
		neverRan(t, write)
	})
	w.rule("run_write_tool is judged, confirmed and logged as the tool itself", func(t *testing.T, w *world) {
		const erase = `{"tool":"erase","site":"alpha","arguments":{"n":1.50}}`
		refused(t, w.reading("sam").Call("run_write_tool", erase), "permission_denied", "Site 'alpha'", "'erase'")
		for _, version := range eras {
			asked := make(chan string, 1)
			confirm := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked <- request.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
			}
			assistant := w.official("sam", version, &mcp.ClientOptions{ElicitationHandler: confirm})
			equal(t, "the server's arguments", succeeded(t, assistant.call("run_write_tool", erase)), `{"n":1.50}`)
			rig.Contains(t, <-asked, "asks about erase")
		}
		log := rig.Must(t, w.Replay("events", "--type", "CallStarted"))
		rig.Contains(t, log, "erase")
		equal(t, "the log names the wrapper", strings.Contains(log, "run_write_tool"), false)
	})
	w.rule("a confirmation puts short arguments first, and spells out what is invisible", func(t *testing.T, w *world) {
		asked := make(chan string, 1)
		decline := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			asked <- request.Params.Message
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
		arguments := `{"text":"` + strings.Repeat("x", 5000) + "\",\"path\":\"till\u202efnoc\"}"
		for _, version := range eras {
			assistant := w.official("sam", version, &mcp.ClientOptions{ElicitationHandler: decline})
			assistant.call("run_write_tool", `{"tool":"erase","site":"alpha","arguments":`+arguments+`}`)
			rig.Contains(t, <-asked, `{"path":"till\u202efnoc","text":"xx`, "(cut;")
		}
	})
	w.rule("a call that is ambiguous or wrong is refused", func(t *testing.T, w *world) {
		for arguments, cause := range map[string]string{
			`{"site":"alpha"}`:                                           "tool is required",
			`{"tool":"list_sites"}`:                                      "call it directly",
			`{"tool":"read","site":"alpha","act":1}`:                     "go inside arguments",
			`{"tool":"read","site":"a","tag":"East"}`:                    "not both",
			`{"tool":"read","arguments":"{}"}`:                           "must be a JSON object",
			`{"tool":"read","site":"alpha","arguments":{"site":"beta"}}`: "toolSite",
		} {
			refused(t, w.as("sam").Call("run_read_tool", arguments), "validation_failed", cause)
		}
	})
	w.rule("a site's tool keeps its name, and the hub's takes a prefix", func(t *testing.T, w *world) {
		rig.Contains(t, tools(t, w.as("spy"))["find_site_tools"].Text("description"), "Ours.")
		rig.Contains(t, tools(t, w.as("spy"))["hub_find_site_tools"].Text("description"), "Finds tools")
		equal(t, "the site's", succeeded(t, w.as("spy").Call("find_site_tools", `{"site":"hidden"}`)), `{}`)
		rig.Contains(t, succeeded(t, w.as("spy").Call("hub_find_site_tools", `{}`)), `"total"`)
	})
	w.rule("a role with more than 128 tools is warned of until its list is compact", func(t *testing.T, w *world) {
		rig.Contains(t, rig.Try(t, w.Command("tools")).Stderr, "The role Full is listed", "--tool-list compact")
		w.Do("role", "set", "Full", "--tool-list", "compact")
		equal(t, "warnings", rig.Try(t, w.Command("tools")).Stderr, "")
		equal(t, "compact roles exported", strings.Count(w.Do("export"), "toolList: compact"), 2)
		rig.Contains(t, rig.Try(t, w.Command("role", "set", "Full", "--tool-list", "tiny")).Stderr, "full or compact")
	})
}
