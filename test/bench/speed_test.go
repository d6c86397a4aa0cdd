package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

// A gateway is something that the load generator calls echo through.
type gateway struct {
	name, url, token, arguments string
	processes                   map[string]int // ids, by the name that their figures get
}

// BenchmarkSpeed compares a hub and a connector, in front of `mcpload echo`, with another gateway.
//
//	SITEHUB_BENCH_PEER_URL, _PID           a gateway in front of `mcpload echo -listen`
//	SITEHUB_BENCH_STDIO_PEER_URL, _PID     optional: a gateway that runs `mcpload echo` itself
func BenchmarkSpeed(b *testing.B) {
	if os.Getenv("SITEHUB_BENCH_PEER_URL") == "" {
		b.Skip("needs SITEHUB_BENCH_PEER_URL and SITEHUB_BENCH_PEER_PID")
	}
	mcpload := buildLoadGenerator(b)
	hub := newHub(b)
	ours := []gateway{
		echoSite(hub, mcpload, "read", ""),
		echoSite(hub, mcpload, "write", "tools: {readOnly: ['!echo'], confirm: ['!echo']}\n"),
	}
	gateways := append([]gateway{peer(b, "peer", "PEER")}, ours...)
	if os.Getenv("SITEHUB_BENCH_STDIO_PEER_URL") != "" {
		gateways = append(gateways, peer(b, "stdio-peer", "STDIO_PEER"))
	}
	seconds := setting(b, "SECONDS", 4)

	for _, sessions := range []int{32, 1} {
		b.Run(fmt.Sprint("c=", sessions), func(b *testing.B) {
			var contenders []func() figures
			for _, g := range gateways {
				g.load(b, mcpload, sessions, 1) // to warm up
				contenders = append(contenders, func() figures { return g.load(b, mcpload, sessions, seconds) })
			}
			medians := interleave(b, contenders...)
			for i, g := range gateways {
				medians[i]["rate/peer"] = medians[i]["calls/s"] / medians[0]["calls/s"]
				report(b, g.name, medians[i])
			}
			for _, g := range ours {
				profile(b, hub, g.name, func() { g.load(b, mcpload, sessions, seconds) })
			}
		})
	}
}

func buildLoadGenerator(b *testing.B) string {
	mcpload := filepath.Join(b.TempDir(), "mcpload")
	rig.Must(b, exec.Command("go", "build", "-o", mcpload, "./mcpload"))
	return mcpload
}

func echoSite(hub *rig.Hub, mcpload, label, rules string) gateway {
	site := hub.NewSite(label, fmt.Sprintf("servers: {main: {command: [%q, echo]}}\n", mcpload)+rig.MapOperators+rules)
	return gateway{
		name: label, url: hub.URL + "/mcp", token: hub.Token("ana", events.ReadWrite), arguments: fmt.Sprintf(`{"site":%q}`, label),
		processes: map[string]int{"hub": hub.PID(), "connector": site.PID()},
	}
}

func peer(b *testing.B, name, variable string) gateway {
	return gateway{
		name: name, url: os.Getenv("SITEHUB_BENCH_" + variable + "_URL"), arguments: "{}",
		processes: map[string]int{"peer": setting(b, variable+"_PID", 0)},
	}
}

// load is one run of the load generator, which checks every answer and fails if any call does.
func (g gateway) load(b *testing.B, mcpload string, sessions, seconds int) figures {
	before := map[string]usage{}
	for name, pid := range g.processes {
		before[name] = usageOf(b, pid)
	}
	output := rig.Must(b, exec.Command(mcpload, "load", "-url", g.url, "-token", g.token, "-args", g.arguments,
		"-c", strconv.Itoa(sessions), "-d", fmt.Sprint(seconds, "s")))
	run := rig.Decode[map[string]float64](b, []byte(output))
	result := figures{"calls/s": run["calls_per_s"], "p50-µs": run["p50_us"], "p99-µs": run["p99_us"]}
	for name, pid := range g.processes {
		after := usageOf(b, pid)
		result[name+"-cpu-µs/call"] = (after.cpu - before[name].cpu) * 1e6 / run["calls"]
		result[name+"-rss-MB"] = after.resident / megabyte
	}
	return result
}
