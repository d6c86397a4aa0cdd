package faults

import (
	"context"
	"strings"
	"sync"
	"testing"

	"sitehub/test/rig"
)

func TestASiteThatNeverReadsIsHeldTo64MiB(t *testing.T) {
	t.Parallel()
	rig.WithoutRace(t) // under it, a busy machine cannot read 64 MiB of JSON before the first call times out
	s := newStage(t, 2)
	deaf, text := s.sites[0], strings.Repeat("x", 4*mebibyte-1024)
	deaf.Set(rig.Deaf)
	var calls sync.WaitGroup
	t.Cleanup(calls.Wait)
	waiting, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	for range 16 {
		calls.Go(func() { s.call(waiting, "status", deaf, text) })
	}
	s.awaitInFlight(16)
	rig.Contains(t, s.call(t.Context(), "status", deaf, text[:32<<10]).Text(), "operation_refused: ", "64 MiB", "Nothing was sent")
	s.mustAnswer(s.sites[1])
	if !s.heapIsWithin(4 * 64) {
		t.Errorf("64 MiB in flight take %.0f MiB of the hub's heap", s.LiveHeap()/mebibyte)
	}

	giveUp() // the calls must end although the site reads no cancel either
	s.awaitInFlight(0)
	deaf.Set(rig.Healthy)
	s.mustRecover()
}
