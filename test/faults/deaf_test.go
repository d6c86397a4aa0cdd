package faults

import (
	"net"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestASiteThatNeverReadsIsHeldTo64MiB(t *testing.T) {
	t.Parallel()
	rig.WithoutRace(t) // under it, a busy machine cannot read 64 MiB of JSON before the first call times out
	s := newStage(t, 2)
	deaf, text := s.sites[0], strings.Repeat("x", 4*mebibyte-1024)
	deaf.Set(rig.Deaf)
	var waiting []net.Conn
	for range 16 {
		waiting = append(waiting, s.send("status", deaf, text))
	}
	s.awaitInFlight(16)
	rig.Contains(t, s.call(t.Context(), "status", deaf, text[:32<<10]).Text(), "operation_refused: ", "64 MiB", "Nothing was sent")
	s.mustAnswer(s.sites[1])
	if !s.heapIsWithin(4 * 64) {
		t.Errorf("64 MiB in flight take %.0f MiB of the hub's heap", s.LiveHeap()/mebibyte)
	}

	for _, conn := range waiting {
		_ = conn.Close()
	}
	s.awaitInFlight(0)
	deaf.Set(rig.Healthy)
	s.mustRecover()
}
