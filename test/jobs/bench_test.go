package jobs

import (
	"context"
	"fmt"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

// BenchmarkJobAgainstTagCall asks 1,000 sites that each take 100 ms, and of which 997 agree, both ways.
func BenchmarkJobAgainstTagCall(b *testing.B) {
	const sites = 1000
	hub := rig.NewHub(b)
	hub.Swarm(sites, rig.SwarmTool{Name: "version", Run: func(_ context.Context, call rig.ToolCall) string {
		time.Sleep(100 * time.Millisecond)
		return fmt.Sprintf(`{"firmware":%q,"zones":12,"armed":true}`, versionAt(call.Site))
	}})
	ana := hub.Assistant("ana")

	var byJob, byTag time.Duration
	var answer rig.Result
	for b.Loop() {
		began := time.Now()
		answer = ana.Call("get_job", start(b, ana, "version").arguments(`"waitSeconds":60`))
		byJob += time.Since(began)
		expect(b, "the job's groups", outline(rig.Decode[page](b, answer.StructuredContent).Groups), "997 done, 2 done, 1 done")

		began = time.Now()
		expect(b, "sites done by the tag call", pageTagCall(ana), sites)
		byTag += time.Since(began)
	}
	if len(answer.Raw) >= 4000 {
		b.Errorf("get_job returned %d bytes", len(answer.Raw))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(byJob.Seconds()/float64(b.N), "job-s")
	b.ReportMetric(byTag.Seconds()/float64(b.N), "tag-call-s")
	b.ReportMetric(byTag.Seconds()/byJob.Seconds(), "times-faster")
	b.ReportMetric(float64(len(answer.Raw)), "get_job-bytes")
}

func pageTagCall(assistant *rig.Assistant) (done int) {
	type tagAnswer struct {
		Counts map[events.Outcome]int `json:"counts"`
		Next   string                 `json:"nextSiteCursor"`
	}
	for next := ""; ; {
		answer := rig.Structured[tagAnswer](assistant, "version", fmt.Sprintf(`{"tag":"East","siteCursor":%q}`, next))
		if done, next = done+answer.Counts[events.Done], answer.Next; next == "" {
			return done
		}
	}
}
