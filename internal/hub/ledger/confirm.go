package ledger

import (
	"context"
	"fmt"

	"sitehub/events"
	"sitehub/projections"
)

// confirm is for a decision that appends nothing. It may rest on an event whose own append failed but
// which the store shows, and "already revoked" must not be said of a revocation that a failover could lose.
func (l *Ledger) confirm() error {
	changes := Get(l, func(s *projections.State) int64 { return s.Revision(events.Directory) + s.Revision(events.Credentials) })
	if changes == l.confirmed.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(l.ctx, readTimeout)
	defer cancel()
	if err := events.Confirm(ctx, l.Store); err != nil {
		return fmt.Errorf("%w: %w", ErrLog, err)
	}
	l.confirmed.Store(changes)
	return nil
}
