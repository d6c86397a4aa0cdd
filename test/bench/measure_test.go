// Package bench measures the built programs. Each benchmark is a whole scenario
// that runs once, and reports its figures as sub-benchmarks:
//
//	go test ./test/bench -run '^$' -bench . -timeout 30m
//
// CPU and memory come from /proc, so they need Linux. These variables change a run:
//
//	SITEHUB_BENCH_SITES     sites in the large fleet (10000), or for each node of three
//	SITEHUB_BENCH_ROUNDS    interleaved runs behind each median (5)
//	SITEHUB_BENCH_SECONDS   length of one run of the load generator (4)
//	SITEHUB_BENCH_PROFILES  a folder for profiles of the hub; those of a restart are taken while it is timed
//
// BenchmarkSpeed names the ones that it needs.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"sitehub/test/rig"
)

const (
	kilobyte = 1e3
	megabyte = 1e6
)

func setting(b *testing.B, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv("SITEHUB_BENCH_"+name), strconv.Itoa(fallback)))
	if err != nil || value < 1 {
		b.Fatalf("SITEHUB_BENCH_%s must be a number, 1 or more", name)
	}
	return value
}

// figures are values by their unit.
type figures map[string]float64

func report(b *testing.B, name string, values figures) {
	b.Run(name, func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for unit, value := range values {
			b.ReportMetric(value, unit)
		}
	})
}

// interleave has the contenders take turns, so that a slow minute of the
// machine falls on all alike. It returns the medians of each one's figures.
func interleave(b *testing.B, contenders ...func() figures) []figures {
	return interleaveRounds(setting(b, "ROUNDS", 5), contenders...)
}

func interleaveRounds(rounds int, contenders ...func() figures) []figures {
	runs := make([][]figures, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			runs[i] = append(runs[i], contenders[i]())
		}
	}
	medians := make([]figures, len(contenders))
	for i := range runs {
		medians[i] = figures{}
		for unit := range runs[i][0] {
			var values []float64
			for _, run := range runs[i] {
				values = append(values, run[unit])
			}
			medians[i][unit] = percentile(values, 50)
		}
	}
	return medians
}

// percentile is by nearest rank.
func percentile(values []float64, p int) float64 {
	slices.Sort(values)
	return values[(len(values)*p+99)/100-1]
}

func timed(action func()) time.Duration {
	began := time.Now()
	action()
	return time.Since(began)
}

// latency repeats an action, one at a time.
func latency(times int, action func(i int)) figures {
	micros := make([]float64, times)
	for i := range micros {
		micros[i] = float64(timed(func() { action(i) }).Microseconds())
	}
	return figures{"p50-µs": percentile(micros, 50), "p99-µs": percentile(micros, 99)}
}

// usage is a process's CPU seconds so far, and its resident bytes now and at most.
type usage struct{ cpu, resident, peak float64 }

func usageOf(b *testing.B, pid int) usage {
	process, err := procfs.NewProc(pid)
	if err != nil {
		b.Fatal(err)
	}
	stat, err1 := process.Stat()
	status, err2 := process.NewStatus()
	if err := cmp.Or(err1, err2); err != nil {
		b.Fatal(err)
	}
	return usage{stat.CPUTime(), float64(status.VmRSS), float64(status.VmHWM)}
}

// profile saves a CPU profile of the hub under load, if profiles are asked for.
func profile(b *testing.B, hub *rig.Hub, name string, load func()) {
	if os.Getenv("SITEHUB_BENCH_PROFILES") == "" {
		return
	}
	var saved atomic.Bool
	go func() {
		saveProfile(b, hub, name, cpuProfile)
		saved.Store(true)
	}()
	for !saved.Load() {
		load()
	}
}

const cpuProfile = "profile?seconds=10"

// saveProfile saves one of the hub's pages of pprof, if profiles are asked for. Any goroutine may use it.
func saveProfile(b *testing.B, hub *rig.Hub, name, page string) {
	dir := os.Getenv("SITEHUB_BENCH_PROFILES")
	if dir == "" {
		return
	}
	data, err := hub.Get("/debug/pprof/" + page)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, strings.ReplaceAll(b.Name()+"/"+name, "/", "-")+".pprof"), data, 0o600)
	}
	if err != nil {
		b.Error(err)
	}
}

// newHub starts a hub that lets one person call as fast as they can.
func newHub(b *testing.B) *rig.Hub {
	hub := rig.NewHub(b)
	hub.Apply("settings: {callsPerMinute: 0}")
	return hub
}

// call is for a call that should succeed. Any goroutine may use it.
func call(b *testing.B, assistant *rig.Assistant, tool, site string) {
	if result, err := assistant.Try(b.Context(), tool, fmt.Sprintf(`{"site":%q}`, site)); err != nil || result.IsError {
		b.Errorf("%s at %s: %v %.300s", tool, site, err, result.Text())
	}
}
