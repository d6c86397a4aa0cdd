package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// tenRules have a condition each, and only the last matches. So many of them name the tool that is called.
func tenRules(naming int) string {
	var rules []string
	for i := 1; i < 10; i++ {
		pattern := "write_*"
		if i < naming {
			pattern = "read_*"
		}
		rules = append(rules, fmt.Sprintf(`{tools: [%q], when: 'under(args.path, "/data/closed-%d")', effect: deny}`, pattern, i))
	}
	rules = append(rules, `{tools: ["*"], when: 'tool.readOnly && under(args.path, "/data")', effect: allow}`)
	return "[" + strings.Join(rules, ", ") + "]"
}

// BenchmarkRules compares a call that has to pass ten rules with one that has none, at the hub and at the site.
func BenchmarkRules(b *testing.B) {
	server := rig.NewServer(b)
	server.Tool("read_file", true, func(context.Context, rig.ToolCall) string { return "ok" })
	hub := newHub(b)
	hub.Apply(`
roles:
  - {name: ThreeAtHub, mcpTags: [East], rules: ` + tenRules(3) + `}
  - {name: AtHub, mcpTags: [East], rules: ` + tenRules(10) + `}
  - {name: AtSite, mcpTags: [East]}
people: [{name: three-at-hub, role: ThreeAtHub}, {name: at-hub, role: AtHub}, {name: at-site, role: AtSite}]`)
	site := hub.NewSite("lab", `
servers: {main: {url: '`+server.URL+`'}}
hubSignIn: {roleMap: [{hubRole: AtSite, siteRole: ruled}, {hubRole: "*", siteRole: viewer}]}
siteRoles: {ruled: {rules: `+tenRules(10)+`}}`)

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
	// The difference is smaller than the machine's drift, so they take many short turns.
	medians := interleaveRounds(setting(b, "ROUNDS", 51), callsBy("ana"), callsBy("three-at-hub"), callsBy("at-hub"), callsBy("at-site"))
	for i, name := range []string{"none", "three-of-ten-at-hub", "ten-at-hub", "ten-at-site"} {
		medians[i]["p50/none"] = medians[i]["p50-µs"] / medians[0]["p50-µs"]
		report(b, name, medians[i])
	}
}
