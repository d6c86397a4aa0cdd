package gctune

import (
	"runtime"
	"runtime/metrics"
	"testing"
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
