package tunnel

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"
)

func TestAFleetsFirstPausesFillTheSpreadThatTheHubAsksFor(t *testing.T) {
	const unasked = 900 * time.Millisecond
	ended := func(cause error, spread int64) Ending {
		return Ending{Cause: cause, LastPing: Ping{Time: 1, Spread: spread}}
	}
	for name, c := range map[string]struct {
		endings []Ending
		longest time.Duration
	}{
		"a killed node":           {[]Ending{ended(errLost, 5000)}, 5 * time.Second},
		"a stopped node":          {[]Ending{ended(ClosedByPeer{}, 5000)}, 5 * time.Second},
		"turned away after that":  {[]Ending{ended(errLost, 5000), {Cause: ClosedByPeer{}}}, 5 * time.Second},
		"a hub that asks nothing": {[]Ending{ended(errLost, 5000), ended(errLost, 0)}, unasked},
		"the site's own closing":  {[]Ending{ended(errors.New("its settings changed"), 5000)}, unasked},
		"less than no time":       {[]Ending{ended(errLost, -1)}, unasked},
		"too long a time":         {[]Ending{ended(errLost, math.MaxInt64)}, maxSpread},
	} {
		var first []time.Duration
		for range 1000 {
			pauses := NewPauses()
			for _, ending := range c.endings {
				pauses.After(ending)
			}
			first = append(first, pauses.Next())
		}
		slices.Sort(first)
		median, last := first[len(first)/2], first[len(first)-1]
		if last > c.longest || last < c.longest*9/10 || median < c.longest*3/10 || median > c.longest*7/10 {
			t.Errorf("%s: the median pause is %v and the longest %v", name, median, last)
		}
	}
}

func TestOnlyASteadyTunnelStartsThePausesOver(t *testing.T) {
	pauses := NewPauses()
	for range 10 {
		pauses.Next()
	}
	pauses.After(Ending{Lasted: time.Second})
	if pauses.Next() < time.Second {
		t.Error("a short tunnel started the pauses over")
	}
	pauses.After(Ending{Lasted: time.Minute})
	if pauses.Next() > time.Second {
		t.Error("a steady tunnel did not start the pauses over")
	}
}
