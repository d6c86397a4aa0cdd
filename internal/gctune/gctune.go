// Package gctune fits the garbage collector to the size of the heap. At Go's
// default, a busy process with a small heap collects dozens of times a second,
// and a hub with thousands of sites holds as much garbage as it has sites.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by headroom between collections, within these percentages of what is live.
const (
	headroom                  = 32 << 20
	leastPercent, mostPercent = 50, 400
)

// Start tunes the collector after each of its cycles, unless GOGC is set.
func Start() {
	if os.Getenv("GOGC") == "" {
		tune(struct{}{})
	}
}

func tune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), tune, struct{}{}) // garbage already, so the next cycle calls back
}

func percentFor(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}
