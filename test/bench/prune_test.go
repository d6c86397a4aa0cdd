package bench

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/internal/hub/prune"
	"sitehub/internal/testkit/biglog"
	"sitehub/test/rig"
)

const (
	steadyCallers = 8
	steadyPause   = 20 * time.Millisecond
	// Fewer calls than this would not fill a segment's compression window.
	callsToPack = 2000
)

// BenchmarkPrune prunes a log of SITEHUB_BENCH_EVENTS (1000000) events under a steady load of calls.
// It then weighs segments of real reads and of real writes, which have receipts.
func BenchmarkPrune(b *testing.B) {
	size := setting(b, "EVENTS", 1_000_000)
	dir, address := b.TempDir(), rig.FreeAddress(b)
	biglog.Write(b, dir, "", biglog.Shape{Events: size, EventsPerDay: size / 10, Sites: 100, People: 20})
	hub := &rig.Hub{T: b, Dir: dir, URL: "http://" + address}
	hub.Process = rig.Start(b, hub.Command("serve", "--listen", address))
	hub.Await("the hub is ready")
	hub.Apply(rig.Fleet + "settings: {callsPerMinute: 0}")
	write := rig.SwarmTool{Name: "change", Writes: true, Run: rig.Status.Run}
	swarm := hub.Swarm(steadyCallers, rig.Status, write)
	assistant := hub.Assistant("ana")
	awaitIdle(b, hub) // it indexes the log first

	archive := filepath.Join(b.TempDir(), "archive")
	pruneAll := func() prune.Status {
		now := time.Now().Format(time.RFC3339Nano)
		// It takes longer than the rig waits for a command.
		printed, err := hub.Command("prune", "--before", now, "--archive", archive, "--json").Output()
		if err != nil {
			b.Fatal(err)
		}
		return rig.Decode[prune.Status](b, printed)
	}
	usual := steadily(b, hub, swarm, assistant, func() { time.Sleep(5 * time.Duration(setting(b, "SECONDS", 4)) * time.Second) })
	var pruned prune.Status
	var took time.Duration
	meanwhile := steadily(b, hub, swarm, assistant, func() { took = timed(func() { pruned = pruneAll() }) })
	meanwhile["p99/usual"] = meanwhile["p99-µs"] / usual["p99-µs"]
	report(b, "calls/usual", usual)
	report(b, "calls/while-pruning", meanwhile)
	report(b, "pruning", figures{"events": float64(pruned.Events), "s": took.Seconds(), "B/event": float64(pruned.Bytes) / float64(pruned.Events)})

	before := storeBytes(b, dir)
	for _, tool := range []string{rig.Status.Name, write.Name} {
		pruneAll()
		var callers sync.WaitGroup
		for _, site := range swarm.Sites {
			callers.Go(func() {
				for range callsToPack / steadyCallers {
					call(b, assistant, tool, site.Label)
				}
			})
		}
		callers.Wait()
		report(b, "segment/"+tool, figures{"B/call": float64(pruneAll().Bytes) / callsToPack})
	}
	report(b, "store", figures{"MB": before / megabyte, "MB-grown-since": (storeBytes(b, dir) - before) / megabyte})
}

// steadily times reads that come at a steady rate for as long as an action lasts, and watches the hub's memory.
// A read is timed from when it was due, so a stall counts against every read that it delays.
func steadily(b *testing.B, hub *rig.Hub, swarm *rig.Swarm, assistant *rig.Assistant, action func()) figures {
	var ended atomic.Bool
	var tasks sync.WaitGroup
	var mu sync.Mutex
	var micros []float64
	for i, site := range swarm.Sites {
		tasks.Go(func() {
			for due := time.Now().Add(steadyPause * time.Duration(i) / steadyCallers); !ended.Load(); due = due.Add(steadyPause) {
				time.Sleep(time.Until(due))
				call(b, assistant, rig.Status.Name, site.Label)
				mu.Lock()
				micros = append(micros, float64(time.Since(due).Microseconds()))
				mu.Unlock()
			}
		})
	}
	var resident float64
	tasks.Go(func() {
		for ; !ended.Load(); time.Sleep(50 * time.Millisecond) {
			resident = max(resident, usageOf(b, hub.PID()).resident)
		}
	})
	action()
	ended.Store(true)
	tasks.Wait()
	return figures{"p50-µs": percentile(micros, 50), "p99-µs": percentile(micros, 99), "hub-peak-MB": resident / megabyte}
}

func awaitIdle(b *testing.B, hub *rig.Hub) {
	for before := -1.0; usageOf(b, hub.PID()).cpu-before > 0.1; time.Sleep(2 * time.Second) {
		before = usageOf(b, hub.PID()).cpu
	}
}

func storeBytes(b *testing.B, dataDir string) float64 {
	file, err := os.Stat(filepath.Join(dataDir, "hub.db"))
	if err != nil {
		b.Fatal(err)
	}
	return float64(file.Size())
}
