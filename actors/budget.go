package actors

import (
	"errors"
	"sync/atomic"
)

const maxNodeBytes = 1 << 30

var errNodeBytes = errors.New("the limit of 1 GiB in flight for one Hub node is reached")

// A budget counts the bytes of the arguments and answers that a node holds.
type budget struct{ used atomic.Int64 }

func (b *budget) take(bytes int) bool {
	if b.used.Add(int64(bytes)) > maxNodeBytes {
		b.give(bytes)
		return false
	}
	return true
}

func (b *budget) give(bytes int) { b.used.Add(-int64(bytes)) }
