// Package outage decides how long a store keeps trying a database that does not answer.
package outage

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// AttemptTimeout bounds one attempt, for a database that has gone silent.
	AttemptTimeout = 10 * time.Second
	// patience rides out a restart or an election.
	patience = 3 * time.Second
	pause    = 50 * time.Millisecond
)

// ErrUnreachable marks the error of an operation that was given up.
var ErrUnreachable = errors.New("the database is not answering")

// A Guard retries the operations of one store.
type Guard struct {
	// Transient reports whether the same operation might succeed on a new connection.
	Transient func(error) bool

	since atomic.Pointer[time.Time] // of the first failure after the last success
}

// Do calls attempt, which must be safe to repeat, until it ends in other than a
// transient error. Patience runs from the start of the outage, so in a long one
// operations fail promptly instead of piling up.
func (g *Guard) Do(ctx context.Context, attempt func(context.Context) error) error {
	var since *time.Time
	for {
		err := try(ctx, attempt)
		switch {
		case err == nil:
			g.since.Store(nil)
			return nil
		case ended(ctx):
			return ctx.Err()
		case !g.Transient(err):
			return err
		case since == nil: // always once more: the connection may only have been stale
			since = g.began()
		case time.Since(*since) > patience:
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w): %w", ErrUnreachable, ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func try(ctx context.Context, attempt func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, AttemptTimeout)
	defer cancel()
	return attempt(ctx)
}

// ended allows for a driver that saw the deadline pass just before ctx did.
func ended(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}

func (g *Guard) began() *time.Time {
	now := time.Now()
	g.since.CompareAndSwap(nil, &now)
	if since := g.since.Load(); since != nil {
		return since
	}
	return &now
}
