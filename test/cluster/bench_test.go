package cluster_test

import (
	"slices"
	"testing"
	"time"

	"sitehub/test/rig"
)

// BenchmarkRelay alternates a call through the node that holds the tunnel with one through another.
func BenchmarkRelay(b *testing.B) {
	hub := rig.NewCluster(b, 3)
	hub.Apply("settings: {callsPerMinute: 0}")
	hub.NewSite("lab", rig.SampleServer+rig.MapOperators)
	with, without := holder(b, hub, "lab")
	assistants := [2]*rig.Assistant{with.Direct().Assistant("ana"), without.Direct().Assistant("ana")}
	var took [2][]time.Duration
	for b.Loop() {
		for i, ana := range assistants {
			began := time.Now()
			if result := ana.Call("get_zone_status", `{"site":"lab"}`); result.IsError {
				b.Fatal(result.Text())
			}
			took[i] = append(took[i], time.Since(began))
		}
	}
	local, relayed := median(took[0]), median(took[1])
	b.ReportMetric(local, "local-ms")
	b.ReportMetric(relayed, "relayed-ms")
	b.ReportMetric(relayed/local, "relayed/local")
}

func median(durations []time.Duration) (milliseconds float64) {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds() * 1000
}
