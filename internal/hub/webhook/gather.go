package webhook

import (
	"time"

	"golang.org/x/time/rate"
)

// Sites fail together, but not in the same second. These keep an outage to a few notices.
const (
	// quietFor is how long no further site must have joined a notice before it goes.
	quietFor = 2 * time.Second
	// gatherAtMost ends the wait for quiet.
	gatherAtMost = 20 * time.Second
	// After a burst of notices of one kind, the rest are a pace apart.
	burst = 3
	pace  = time.Minute
)

// A gathering decides when the sites that wait for one kind of notice are told of.
type gathering struct {
	began, grew time.Time
	count       int
	allowance   *rate.Limiter
}

func newGathering() *gathering {
	return &gathering{allowance: rate.NewLimiter(rate.Every(pace), burst)}
}

// due takes the number of sites that are waiting, and reports whether to tell of them now.
func (g *gathering) due(waiting int, now time.Time) bool {
	if g.count == 0 {
		g.began = now
	}
	if waiting > g.count {
		g.grew = now
	}
	g.count = waiting
	settled := now.Sub(g.grew) >= quietFor || now.Sub(g.began) >= gatherAtMost
	if waiting == 0 || !settled || !g.allowance.AllowN(now, 1) {
		return false
	}
	g.count = 0
	return true
}
