package gctune

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestThePercentFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Start()
	awaitPercent(t, mostPercent)
	large := make([]byte, 4*headroom)
	awaitPercent(t, leastPercent)
	runtime.KeepAlive(large)
	awaitPercent(t, mostPercent)
}

func TestOnlyABurstOfCyclesIsFollowedByOneMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b bursts
		var ends atomic.Int64
		cycleAfter := func(pause time.Duration) {
			time.Sleep(pause)
			b.noteCycle(func() { ends.Add(1) })
		}
		expect := func(when string, want int64) {
			synctest.Wait()
			if ends.Load() != want {
				t.Errorf("%s, %d bursts have ended", when, ends.Load())
			}
		}
		for range 3 {
			cycleAfter(2 * calm)
		}
		expect("at rest", 0)
		for range 10 {
			cycleAfter(calm / 2)
		}
		expect("in a burst", 0)
		cycleAfter(calm) // the one that the burst's end forces
		expect("after it", 1)
		time.Sleep(10 * calm)
		expect("long after", 1)
	})
}

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); runtime.GC() {
		if metrics.Read(percent); percent[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("GOGC stays at %d, want %d", percent[0].Value.Uint64(), want)
}
