package node

import (
	"time"

	"sitehub/internal/audit"
)

const indexInterval = 500 * time.Millisecond

// keepIndexing indexes what any node appends, and what a log held before it had an index.
func (n *Node) keepIndexing() {
	failing := false
	n.every(indexInterval, func() {
		err := audit.UpdateIndex(n.ctx, n.ledger.Store)
		if err != nil && !failing && n.ctx.Err() == nil {
			n.Logger.Warn("the event log could not be indexed, so searches will be slower", "error", err)
		}
		failing = err != nil
	})
}
