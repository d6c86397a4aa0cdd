// Package gctune fits the garbage collector to the size of the heap. At Go's
// default, a busy process with a small heap collects dozens of times a second,
// and a hub with thousands of sites holds as much garbage as it has sites.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The heap may grow by headroom between collections, within these percentages of what is live.
const (
	headroom                  = 32 << 20
	leastPercent, mostPercent = 50, 400
)

// calm is how long without a cycle ends a burst of them.
const calm = 5 * time.Second

// Start tunes the collector after each of its cycles, unless GOGC is set.
func Start() {
	if os.Getenv("GOGC") == "" {
		tune(&bursts{})
	}
}

func tune(b *bursts) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	if live[0].Value.Uint64() > headroom { // A small heap has little to give back.
		b.noteCycle(debug.FreeOSMemory)
	}
	runtime.AddCleanup(new(*byte), tune, b) // garbage already, so the next cycle calls back
}

// bursts finds the end of each burst of cycles. The last of them sizes the heap for the burst, such as a
// fleet that connects, and a process that then rests would keep that memory for minutes.
type bursts struct {
	lastCycle time.Time
	end       *time.Timer // nil before the first burst
}

// noteCycle has ended called once the burst that a cycle is part of, if any, is over.
func (b *bursts) noteCycle(ended func()) {
	inBurst := time.Since(b.lastCycle) < calm
	b.lastCycle = time.Now()
	if !inBurst {
		return
	}
	if b.end != nil {
		b.end.Stop()
	}
	b.end = time.AfterFunc(calm, ended)
}

func percentFor(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}
