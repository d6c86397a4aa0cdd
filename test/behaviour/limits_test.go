package behaviour

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

// The limit on bytes in flight is in test/faults.
func TestLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
roles: [{name: Collectors, mcpTags: [West]}]
people: [{name: col, role: Collectors}, {name: hasty, role: Operators}]
sites:
`+entries("East", "east-lab", "other")+entries("West", "crowded", "wordy"))
	w.start("east-lab", w.scripted())
	w.embed(w.scripted(), "other")
	call := func(arguments string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":` + arguments + `}}`
	}

	w.rule("a request is at most 4 MiB", func(t *testing.T, w *world) {
		request := call(w.server.ok().at("east-lab"))
		request += strings.Repeat(" ", 4<<20-len(request))
		w.post("ana", nil, request).is(t, http.StatusOK, `"ok"`)
		w.post("ana", http.Header{"Expect": {"100-continue"}}, request+" ").is(t, http.StatusRequestEntityTooLarge, "4 MiB")
	})
	w.rule("a request is nested at most 200 deep", func(t *testing.T, w *world) {
		nested := func(depth int) string { // the request, its params and the arguments are three
			return call(`{"site":"east-lab","tree":` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + `}`)
		}
		w.post("ana", nil, nested(200)).is(t, http.StatusOK, "tree")
		w.post("ana", nil, nested(201)).is(t, http.StatusBadRequest, "200 deep")
	})
	w.rule("a request that is not one MCP message is told so", func(t *testing.T, w *world) {
		w.post("ana", nil, `{"jsonrpc":`).is(t, http.StatusBadRequest, "cannot be read")
		w.post("ana", http.Header{"Mcp-Protocol-Version": {"2025-06-18"}}, "["+listTools+"]").is(t, http.StatusBadRequest, "batches")
		w.post("ana", nil, `{"jsonrpc":"2.0","id":1,"method":"prompts/list"}`).is(t, http.StatusOK, "-32601", "tools only")
	})
	w.rule("one site answer is at most 16 MiB", func(t *testing.T, w *world) {
		huge := w.server.answering([]byte(`{"content":[{"type":"text","text":"` + strings.Repeat("x", 16<<20+2<<10) + `"}]}`))
		refused(t, w.as("ana").Call("get_object", huge.at("east-lab")), "internal_error", "'east-lab'", "16 MiB")
		succeeded(t, w.as("ana").Call("read", `{"site":"east-lab"}`))
	})
	w.rule("a site has at most 1,000 tools, of at most 256 KiB each", func(t *testing.T, w *world) {
		definitions := []string{reader("a_giant", strings.Repeat("x", 256<<10), `{"type":"object"}`)}
		for _, name := range numbered("tool", 999) { // the connector has three of its own
			definitions = append(definitions, reader(name, "", `{"type":"object"}`))
		}
		w.embed(fronting(newScript(t, definitions...).url)+mapEveryone, "crowded")
		col := w.as("col")
		equal(t, "site tools listed", len(tools(t, col))-len(tools(t, w.as("bob"))), 1000)
		refused(t, col.Call("a_giant", `{"site":"crowded"}`), "not_found", "256 KiB")
		refused(t, col.Call("tool-998", `{"site":"crowded"}`), "not_found", "1,000 tools")
	})
	w.rule("a site has at most 8 MiB of definitions", func(t *testing.T, w *world) {
		var definitions []string
		for _, name := range numbered("long", 33) {
			definitions = append(definitions, reader(name, strings.Repeat("x", 250<<10), `{"type":"object"}`))
		}
		site := w.join(w.URL, "wordy", fronting(newScript(t, definitions...).url)+mapEveryone)
		var withheld []string
		for line := range strings.Lines(rig.Try(t, site.Command("check")).Stdout) {
			if strings.Contains(line, "8 MiB") {
				withheld = append(withheld, strings.Fields(line)[0])
			}
		}
		equal(t, "withheld", withheld, []string{"long-032"})
	})
	w.rule("a site has at most 256 calls in flight, and other sites are not held up", func(t *testing.T, w *world) {
		ana := w.as("ana")
		a, release := w.server.holding()
		var results []func() rig.Result
		for range 256 {
			results = append(results, begin(t, ana, "read", a.at("east-lab")))
		}
		a.awaitVisits(t, 256)
		refused(t, ana.Call("read", a.at("east-lab")), "operation_refused", "256 calls in flight", nothingSent)
		succeeded(t, ana.Call("read", `{"site":"other"}`))
		release()
		for _, result := range results {
			succeeded(t, result())
		}
		succeeded(t, ana.Call("read", `{"site":"east-lab"}`))
	})
	w.rule("a person has callsPerMinute, and 0 lifts it", func(t *testing.T, w *world) {
		hasty, ana := w.as("hasty"), w.as("ana")
		w.set(admin.Settings{CallsPerMinute: new(2)})
		var results []rig.Result
		for range 12 { // each node of a hub counts by itself
			results = append(results, hasty.Call("list_sites", `{}`))
		}
		equal(t, "the first two are refused", slices.ContainsFunc(results[:2], func(r rig.Result) bool { return r.IsError }), false)
		refused(t, results[11], "operation_refused", "limit of 2 calls a minute", nothingSent)
		succeeded(t, ana.Call("list_sites", `{}`))
		w.set(admin.Settings{CallsPerMinute: new(0)})
		succeeded(t, hasty.Call("list_sites", `{}`))
	})
}
