package prune

import (
	"context"
	"time"
)

const (
	eventsPerStep = 100
	// A pruning rests this many times as long as it has worked: a little after reading,
	// and more after deleting, which appends have to wait for.
	readingRest  = 2
	deletingRest = 4
	maxRest      = 200 * time.Millisecond
)

// A pace leaves most of the machine, and of the store's time, to calls.
type pace struct {
	since  time.Time
	events int
}

func (p *pace) afterEvent(ctx context.Context) error {
	p.events++
	if p.events%eventsPerStep != 0 {
		return nil
	}
	return p.rest(ctx, readingRest)
}

func (p *pace) rest(ctx context.Context, factor time.Duration) error {
	return p.wait(ctx, min(factor*time.Since(p.since), maxRest))
}

func (p *pace) wait(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	p.since = time.Now()
	return ctx.Err()
}
