package actors

import (
	"errors"
	"sync/atomic"

	"sitehub/internal/wire/tunnel"
)

const (
	maxNodeBytes = 1 << 30
	// smallBytes are never refused: they cost less than the request that brought them.
	smallBytes = 4 << 10
)

var errNodeBytes = errors.New("the limit of 1 GiB in flight for one Hub node is reached")

// causeNoRoom marks an answer that came while the budget was spent.
const causeNoRoom tunnel.Cause = "no_room"

// A budget counts the bytes that a node holds: the arguments of calls in flight,
// answers while they arrive, and answers while they are written to assistants.
type budget struct {
	used atomic.Int64
	// held counts the tool definitions of updates that are held back. They may stay for hours, so they have a limit of their own.
	held atomic.Int64
}

func (b *budget) Take(bytes int) bool {
	if b.used.Add(int64(bytes)) > maxNodeBytes && bytes > smallBytes {
		b.Give(bytes)
		return false
	}
	return true
}

func (b *budget) Give(bytes int) { b.used.Add(-int64(bytes)) }

// Hold counts an answer against the node's limit while write runs. It is in memory already, so it is never refused.
func (cs *Calls) Hold(answer []byte, write func()) {
	cs.budget.used.Add(int64(len(answer)))
	defer cs.budget.Give(len(answer))
	write()
}
