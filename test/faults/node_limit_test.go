package faults

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"sitehub/test/rig"
)

// BenchmarkNodeLimit fills a node with answers that nobody reads, and reports its
// peak memory. It takes gigabytes, which is too much for a test.
func BenchmarkNodeLimit(b *testing.B) {
	answer := strings.Repeat("x", 15*mebibyte)
	s := newStage(b, 24, rig.SwarmTool{Name: "export", Whole: true, Run: func(context.Context, rig.ToolCall) string { return answer }})
	fit, spare := 1024*mebibyte/len(answer), 32
	for b.Loop() {
		var stuck []net.Conn
		held := func() int { return int(s.Metrics()["sitehub_bytes_in_flight"]) / len(answer) }
		// The hub drops each client after 30 seconds, so a slow machine may never fill it.
		rig.Eventually(b, "the node is full", func() bool {
			for range min(fit-held(), fit+spare-len(stuck), 4) {
				stuck = append(stuck, s.send("export", s.sites[len(stuck)%len(s.sites)], ""))
			}
			return held() >= fit
		})
		rig.Contains(b, s.call(b.Context(), "export", s.sites[0], "").Text(), "operation_refused: ", "1 GiB")
		s.mustAnswer(s.sites[1])
		for _, conn := range stuck {
			_ = conn.Close()
		}
		s.mustRecover()
	}
	process, err := procfs.NewProc(s.PID())
	if err != nil {
		b.Fatal(err)
	}
	status, err := process.NewStatus()
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(status.VmHWM)/1e6, "peak-rss-MB")
}
