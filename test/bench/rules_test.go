package bench

import (
	"fmt"
	"strings"
	"testing"

	"sitehub/events"
)

// tenRules have a condition each, and only the last matches. So many of them name the tool that is called.
func tenRules(naming int) string {
	var rules []string
	for i := 1; i < 10; i++ {
		pattern := "write_*"
		if i < naming {
			pattern = "ech*"
		}
		rules = append(rules, fmt.Sprintf(`{tools: [%q], when: 'under(args.path, "/data/closed-%d")', effect: deny}`, pattern, i))
	}
	rules = append(rules, `{tools: ["*"], when: 'tool.readOnly && under(args.path, "/data")', effect: allow}`)
	return "[" + strings.Join(rules, ", ") + "]"
}

// BenchmarkRules compares a call that has to pass ten rules with one that has none, at the hub and at the site.
func BenchmarkRules(b *testing.B) {
	mcpload := buildLoadGenerator(b)
	hub := newHub(b)
	hub.Apply(`
roles:
  - {name: ThreeAtHub, mcpTags: [East], rules: ` + tenRules(3) + `}
  - {name: AtHub, mcpTags: [East], rules: ` + tenRules(10) + `}
  - {name: AtSite, mcpTags: [East]}
people: [{name: three-of-ten-at-hub, role: ThreeAtHub}, {name: ten-at-hub, role: AtHub}, {name: ten-at-site, role: AtSite}, {name: none, role: Operators}]`)
	site := hub.NewSite("lab", fmt.Sprintf(`
servers: {main: {command: [%q, echo]}}
hubSignIn: {roleMap: [{hubRole: AtSite, siteRole: ruled}, {hubRole: "*", siteRole: viewer}]}
siteRoles: {ruled: {rules: %s}}`, mcpload, tenRules(10)))

	var gateways []gateway
	for _, person := range []string{"none", "three-of-ten-at-hub", "ten-at-hub", "ten-at-site"} {
		gateways = append(gateways, gateway{
			name: person, url: hub.URL + "/mcp", token: hub.Token(person, events.ReadWrite),
			arguments: `{"site":"lab","path":"/data/reports/june.txt"}`,
			processes: map[string]int{"hub": hub.PID(), "connector": site.PID()},
		})
	}
	for _, sessions := range []int{32, 1} {
		b.Run(fmt.Sprint("c=", sessions), func(b *testing.B) {
			var contenders []func() figures
			for _, g := range gateways {
				g.load(b, mcpload, sessions, 1) // to warm up
				contenders = append(contenders, func() figures { return g.load(b, mcpload, sessions, 1) })
			}
			// The difference is smaller than the machine's drift, so they take many short turns.
			medians := interleaveRounds(setting(b, "ROUNDS", 31), contenders...)
			for i, g := range gateways {
				medians[i]["rate/none"] = medians[i]["calls/s"] / medians[0]["calls/s"]
				report(b, g.name, medians[i])
			}
		})
	}
}
