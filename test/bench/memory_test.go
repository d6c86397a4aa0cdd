package bench

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

// idleFor takes in two rounds of keep-alives.
const idleFor = 2 * tunnel.PingInterval

// BenchmarkWholeAnswer measures what 4 MB answers cost the hub, and a call to another site meanwhile.
func BenchmarkWholeAnswer(b *testing.B) {
	const size, answers = 4 * megabyte, 20
	text := strings.Repeat("x", size)
	hub := newHub(b)
	swarm := hub.Swarm(2, rig.Status, rig.SwarmTool{Name: "export", Whole: true, Run: func(context.Context, rig.ToolCall) string { return text }})
	assistant := hub.Assistant("ana")
	export := func() { call(b, assistant, "export", swarm.Sites[0].Label) }
	small := func() figures {
		return latency(500, func(int) { call(b, assistant, "status", swarm.Sites[1].Label) })
	}
	allocated := func() float64 { return hub.Metrics()["go_memstats_alloc_bytes_total"] }

	small()
	before, allocatedBefore := usageOf(b, hub.PID()), allocated()
	export()
	afterOne := usageOf(b, hub.PID())
	cost := latency(answers-1, func(int) { export() })
	cost["allocated/size"] = (allocated() - allocatedBefore) / answers / size
	cost["rss-growth/size"] = (afterOne.peak - before.resident) / size
	report(b, "4MB", cost)

	medians := interleave(b, small, func() figures {
		ctx, stop := context.WithCancel(b.Context())
		var exports sync.WaitGroup
		defer exports.Wait()
		defer stop()
		exports.Go(func() {
			for ctx.Err() == nil {
				export()
			}
		})
		return small()
	})
	report(b, "other-site/alone", medians[0])
	report(b, "other-site/meanwhile", medians[1])
}

// BenchmarkIdleConnector measures `site run` in front of the sample server, which is not counted.
func BenchmarkIdleConnector(b *testing.B) {
	const withARule = `siteRoles: {operator: {rules: [{tools: ["*"], when: 'has(args.path) && !under(args.path, "/data")', effect: deny}]}}`
	hub := newHub(b)
	site := hub.NewSite("idle", rig.SampleServer+rig.MapOperators+withARule)
	call(b, hub.Assistant("ana"), "get_instance_info", site.Label)
	before := usageOf(b, site.PID())
	time.Sleep(idleFor)
	after := usageOf(b, site.PID())
	report(b, "connector", figures{"rss-MB": after.resident / megabyte, "%core": 100 * (after.cpu - before.cpu) / idleFor.Seconds()})
}
