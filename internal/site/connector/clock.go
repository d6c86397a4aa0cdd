package connector

import (
	"sync"
	"time"
)

// A hubClock tells the hub's time from the site's monotonic clock, so the
// site's own date does not matter.
type hubClock struct {
	mu       sync.Mutex
	hub, set time.Time
}

func (c *hubClock) start(hub time.Time) { c.hub, c.set = hub, time.Now() }

func (c *hubClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hub.Add(time.Since(c.set))
}

// adjust follows a ping. It goes back no faster than a clock could drift: a
// ping that was held up must not revive the statements held up behind it.
func (c *hubClock) adjust(hub time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	elapsed := time.Since(c.set)
	if earliest := c.hub.Add(elapsed - elapsed/500); hub.Before(earliest) {
		hub = earliest
	}
	c.hub, c.set = hub, time.Now()
}
