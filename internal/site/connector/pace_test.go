package connector

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFlappingServerIsReportedWithinTheDailyAllowance(t *testing.T) {
	for name, cost := range map[string]int{"few tools": 2 << 10, "950 tools": 950 * toolsetEntryBytes} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				allowance := newDailyAllowance(dailyToolBytes)
				var flaps, calm atomic.Int64
				flapping := newPacer(allowance, func() { flaps.Add(1) })
				for began := time.Now(); time.Since(began) < 24*time.Hour; time.Sleep(250 * time.Millisecond) {
					flapping.changed(cost)
				}
				// The allowance starts full, and fills once more in the day.
				if spent := flaps.Load() * int64(cost); spent > 2*dailyToolBytes || spent < dailyToolBytes {
					t.Errorf("%d reports cost %d bytes", flaps.Load(), spent)
				}

				newPacer(allowance, func() { calm.Add(1) }).changed(cost)
				if calm.Load() != 1 {
					t.Error("another server's change had to wait")
				}

				before := flaps.Load()
				flapping.changed(cost)
				time.Sleep(3 * time.Hour)
				if after := flaps.Load(); after != before+1 {
					t.Errorf("the last changes went in %d reports", after-before)
				}
			})
		})
	}
}

func TestAProblemIsTheSameButForItsPassingDetails(t *testing.T) {
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{"read tcp 127.0.0.1:54321->127.0.0.1:3000: reset", "read tcp 127.0.0.1:40112->127.0.0.1:3000: reset", true},
		{"read tcp [::1]:54321->[::1]:3000: reset", "read tcp [::1]:9001->[::1]:3000: reset", true},
		{"busy at 10:15:01.5", "busy at 10:15:06.25", true},
		{"request 0b9c1f52-7d1e-4c3a-9f00-5a6b7c8d9e0f failed", "request FFFFFFFF-aaaa-4c3a-9f00-5a6b7c8d9e01 failed", true},
		{"HTTP 401", "HTTP 503", false},
		{"it exited (exit status 1)", "it exited (exit status 2)", false},
		{"", "54321", false},
	} {
		if got := sameProblem(test.a, test.b); got != test.same {
			t.Errorf("%q and %q: the same is %t", test.a, test.b, got)
		}
	}
}
