package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// BenchmarkRules compares a call that has to pass ten rules with one that has none, at the hub and at the site.
// Every rule names the tool and reads the arguments, and only the last matches.
func BenchmarkRules(b *testing.B) {
	var rules []string
	for i := range 9 {
		rules = append(rules, fmt.Sprintf(`{tools: ["read_*"], when: 'under(args.path, "/data/closed-%d")', effect: deny}`, i))
	}
	rules = append(rules, `{tools: ["*"], when: 'tool.readOnly && under(args.path, "/data")', effect: allow}`)
	tenRules := "[" + strings.Join(rules, ", ") + "]"

	server := rig.NewServer(b)
	server.Tool("read_file", true, func(context.Context, rig.ToolCall) string { return "ok" })
	hub := newHub(b)
	hub.Apply(`
roles: [{name: AtHub, mcpTags: [East], rules: ` + tenRules + `}, {name: AtSite, mcpTags: [East]}]
people: [{name: at-hub, role: AtHub}, {name: at-site, role: AtSite}]`)
	site := hub.NewSite("lab", `
servers: {main: {url: '`+server.URL+`'}}
hubSignIn: {roleMap: [{hubRole: AtSite, siteRole: ruled}, {hubRole: "*", siteRole: viewer}]}
siteRoles: {ruled: {rules: `+tenRules+`}}`)

	calls := setting(b, "CALLS", 200)
	cpuSeconds := func() float64 { return usageOf(b, hub.PID()).cpu + usageOf(b, site.PID()).cpu }
	callsBy := func(person string) func() figures {
		assistant := hub.Assistant(person)
		read := func(int) {
			if result := assistant.Call("read_file", `{"site":"lab","path":"/data/reports/june.txt"}`); result.IsError {
				b.Fatal(result.Text())
			}
		}
		latency(100, read) // to warm up
		return func() figures {
			before := cpuSeconds()
			measured := latency(calls, read)
			measured["cpu-µs/call"] = (cpuSeconds() - before) * 1e6 / float64(calls)
			return measured
		}
	}
	// The difference is smaller than the machine's drift, so the three take many short turns.
	medians := interleaveRounds(setting(b, "ROUNDS", 51), callsBy("ana"), callsBy("at-hub"), callsBy("at-site"))
	for i, name := range []string{"none", "ten-at-hub", "ten-at-site"} {
		medians[i]["p50/none"] = medians[i]["p50-µs"] / medians[0]["p50-µs"]
		report(b, name, medians[i])
	}
}
