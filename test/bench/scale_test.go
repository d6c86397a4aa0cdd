package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"sitehub/test/rig"
)

// A fleet is a hub and its sites, whose tool answers at once.
type fleet struct {
	*rig.Swarm
	hub       *rig.Hub
	assistant *rig.Assistant
	// The hub's memory before it had any site.
	bareResident, bareLive float64
}

func newFleet(b *testing.B, sites int) *fleet {
	f := &fleet{hub: newHub(b)}
	f.assistant = f.hub.Assistant("ana")
	f.bareLive, f.bareResident = liveBytes(f.hub), usageOf(b, f.hub.PID()).resident
	f.Swarm = f.hub.Swarm(sites, rig.Status)
	return f
}

// liveBytes is a hub's heap and stacks, without garbage.
func liveBytes(hub *rig.Hub) float64 {
	return hub.LiveHeap() + hub.Metrics()["go_memstats_stack_inuse_bytes"]
}

// BenchmarkScale measures one node with 10,000 sites, beside one with 100.
func BenchmarkScale(b *testing.B) {
	sites := setting(b, "SITES", 10_000)
	var large *fleet
	report(b, "join", figures{"sites": float64(sites), "s": timed(func() { large = newFleet(b, sites) }).Seconds()})
	small := newFleet(b, 100)

	b.Run("idle", large.idle)
	for _, request := range []struct {
		name string
		send func(b *testing.B, f *fleet, i int)
	}{
		{"call", func(b *testing.B, f *fleet, i int) {
			call(b, f.assistant, "status", f.Sites[i*7919%len(f.Sites)].Label)
		}},
		{"list_sites", func(b *testing.B, f *fleet, _ int) {
			if result := f.assistant.Call("list_sites", `{"limit":100}`); result.IsError {
				b.Fatal(result.Text())
			}
		}},
		{"tools-list", func(b *testing.B, f *fleet, _ int) {
			if _, err := f.assistant.ListTools(b.Context(), 1000); err != nil {
				b.Fatal(err)
			}
		}},
	} {
		b.Run(request.name, func(b *testing.B) {
			to := func(f *fleet) func() figures {
				return func() figures { return latency(500, func(i int) { request.send(b, f, i) }) }
			}
			medians := interleave(b, to(small), to(large))
			medians[1]["p50/small"] = medians[1]["p50-µs"] / medians[0]["p50-µs"]
			report(b, "small", medians[0])
			report(b, "large", medians[1])
		})
	}
	b.Run("job", large.job)
	b.Run("restart", func(b *testing.B) {
		report(b, "stopped", large.restart(b, "stopped", large.hub.Stop))
		report(b, "killed", large.restart(b, "killed", large.hub.Kill))
	})
}

func (f *fleet) idle(b *testing.B) {
	time.Sleep(10 * time.Second) // for the joins to be sealed
	before := usageOf(b, f.hub.PID())
	time.Sleep(idleFor)
	after, sites := usageOf(b, f.hub.PID()), float64(len(f.Sites))
	defer profile(b, f.hub, "hub", func() { time.Sleep(time.Second) })
	defer saveProfile(b, f.hub, "heap", "heap?gc=1")
	report(b, "hub", figures{
		"%core": 100 * (after.cpu - before.cpu) / idleFor.Seconds(), "rss-MB": after.resident / megabyte,
		"rss-KB/site": (after.resident - f.bareResident) / sites / kilobyte, "live-KB/site": (liveBytes(f.hub) - f.bareLive) / sites / kilobyte,
	})
}

// atOnce is the concurrency of both the job and the single calls.
const atOnce = 64

func (f *fleet) job(b *testing.B) {
	singles := func() {
		var calls errgroup.Group
		calls.SetLimit(atOnce)
		for _, site := range f.Sites {
			calls.Go(func() error { call(b, f.assistant, "status", site.Label); return nil })
		}
		_ = calls.Wait() // call reports its own failure
	}
	medians := interleave(b,
		func() figures { return figures{"s": timed(singles).Seconds()} },
		func() figures { return figures{"s": timed(func() { runJob(b, f.assistant, len(f.Sites)) }).Seconds()} },
	)
	medians[1]["time/singles"] = medians[1]["s"] / medians[0]["s"]
	report(b, "singles", medians[0])
	report(b, "job", medians[1])
	profile(b, f.hub, "job", func() { runJob(b, f.assistant, len(f.Sites)) })
}

// runJob runs a job over every site, and waits for its end.
func runJob(b *testing.B, assistant *rig.Assistant, sites int) {
	type job struct {
		ID     string `json:"jobId"`
		State  string `json:"state"`
		Groups []struct {
			Outcome string `json:"outcome"`
			Count   int    `json:"count"`
		} `json:"groups"`
	}
	id := rig.Structured[job](assistant, "start_job", fmt.Sprintf(`{"tool":"status","tag":"East","concurrency":%d}`, atOnce)).ID
	progress := job{State: "running"}
	for progress.State == "running" {
		progress = rig.Structured[job](assistant, "get_job", fmt.Sprintf(`{"jobId":%q,"waitSeconds":30}`, id))
	}
	if len(progress.Groups) != 1 || progress.Groups[0].Outcome != "done" || progress.Groups[0].Count != sites {
		b.Fatalf("the job did not run everywhere: %+v", progress)
	}
}

// restart times the sites' return from when the hub is started again, and
// meanwhile calls those that are back, twenty times a second.
func (f *fleet) restart(b *testing.B, name string, end func()) figures {
	end()
	rig.Eventually(b, "the sites notice", func() bool { return f.Connected() == 0 })
	began := time.Now()
	f.hub.Start()
	ready := time.Since(began)

	var mu sync.Mutex
	var calls sync.WaitGroup
	calls.Go(func() { saveProfile(b, f.hub, name, cpuProfile) })
	var millis []float64
	for next, ticks := 0, time.Tick(50*time.Millisecond); f.Connected() < len(f.Sites) || next == 0; <-ticks {
		if time.Since(began) > 5*time.Minute {
			b.Fatalf("only %d sites came back", f.Connected())
		}
		for i := range f.Sites {
			if site := f.Sites[(next+i)%len(f.Sites)]; site.Connected() {
				next += i + 1
				calls.Go(func() {
					took := timed(func() { call(b, f.assistant, "status", site.Label) })
					mu.Lock()
					defer mu.Unlock()
					millis = append(millis, took.Seconds()*1e3)
				})
				break
			}
		}
	}
	back := time.Since(began)
	spent := usageOf(b, f.hub.PID())
	calls.Wait()
	return figures{
		"ready-s": ready.Seconds(), "all-back-s": back.Seconds(), "hub-cpu-s": spent.cpu, "peak-MB": spent.peak / megabyte,
		"calls": float64(len(millis)), "call-p50-ms": percentile(millis, 50), "call-p99-ms": percentile(millis, 99),
	}
}
