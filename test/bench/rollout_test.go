package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// BenchmarkRollout changes 10,000 sites that keep journals, in the default stages and 256 at a time.
func BenchmarkRollout(b *testing.B) {
	sites := setting(b, "SITES", 10_000)
	var writes atomic.Int64
	set := func(context.Context, rig.ToolCall) string {
		writes.Add(1)
		return "set"
	}
	hub := newHub(b)
	hub.Swarm(sites, rig.SwarmTool{Name: "set", Writes: true, Run: set}).KeepJournals()
	assistant := hub.Assistant("ana")
	assistant.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
		return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
	}
	type rollout struct {
		ID    string              `json:"jobId"`
		State events.JobState     `json:"state"`
		Fates map[events.Fate]int `json:"fates"`
	}

	var ended rollout
	var reading string
	before := usageOf(b, hub.PID())
	took := timed(func() {
		started := rig.Structured[rollout](assistant, "start_rollout", `{"tool":"set","tag":"East","concurrency":256}`)
		reading = fmt.Sprintf(`{"jobId":%q,"waitSeconds":30}`, started.ID)
		for ended = started; ended.State == events.JobRunning; {
			ended = rig.Structured[rollout](assistant, "get_job", reading)
		}
	})
	after := usageOf(b, hub.PID())
	if ended.Fates[events.FateRan] != sites || writes.Load() != int64(sites) {
		b.Fatalf("the servers ran %d writes, and the rollout is %+v", writes.Load(), ended)
	}
	report(b, "hub", figures{
		"sites": float64(sites), "s": took.Seconds(), "cpu-s": after.cpu - before.cpu,
		"get_job-bytes": float64(len(assistant.Call("get_job", reading).StructuredContent)),
	})
}
