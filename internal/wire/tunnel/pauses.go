package tunnel

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxSpread is about the longest pause that a site makes anyway.
	maxSpread = 15 * time.Second
	// steadyAfter is how long a tunnel must last for the pauses to start over.
	steadyAfter = 5 * time.Second
)

// Pauses are those between a site's attempts to reach the hub. They grow and
// are random, so that a hub that restarts is not met by all its sites at once. One goroutine uses them.
type Pauses struct {
	growing backoff.ExponentialBackOff
	spread  time.Duration
}

// NewPauses returns those of a site that has not heard from the hub.
func NewPauses() *Pauses {
	return &Pauses{growing: backoff.ExponentialBackOff{
		InitialInterval: 500 * time.Millisecond, RandomizationFactor: 0.8, Multiplier: 1.6, MaxInterval: 8 * time.Second,
	}}
}

// An Ending is how a site's tunnel ended.
type Ending struct {
	Cause    error // from Receive
	Lasted   time.Duration
	LastPing Ping // zero if there was none
}

// Steady reports whether the tunnel lasted long enough for the pauses to start over.
func (e Ending) Steady() bool { return e.Lasted > steadyAfter }

// After sets the pauses that follow a tunnel.
func (p *Pauses) After(ending Ending) {
	if ending.Steady() {
		p.growing.Reset()
	}
	_, byHub := errors.AsType[ClosedByPeer](ending.Cause)
	switch {
	case !byHub && !errors.Is(ending.Cause, errLost):
		p.spread = 0 // The site hung up by itself, so no crowd comes back with it.
	case ending.LastPing != Ping{}:
		p.spread = time.Duration(min(max(ending.LastPing.Spread, 0), maxSpread.Milliseconds())) * time.Millisecond
	}
}

// Next returns the pause before the next attempt.
func (p *Pauses) Next() time.Duration {
	return max(p.growing.NextBackOff(), rand.N(p.spread+1))
}
