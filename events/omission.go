package events

import (
	"fmt"
	"iter"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// maxEvents is more than any log holds, and small enough that sums of event numbers cannot overflow.
const maxEvents = 1 << 60

// An Omission stands for consecutive events that are left out of a log or a bundle.
// It is all that the seals need of them, and tells only how many they were.
type Omission struct {
	First int64 `json:"first"` // the number in the log, from 1, of the first event left out
	Count int64 `json:"count"`
	// Hashes are the roots of the fewest complete subtrees of the log's Merkle tree that hold just those events, in order.
	Hashes []Hash `json:"hashes"`
}

// A Subtree is a complete part of the log's Merkle tree. Its Size is a power of two, and divides the number of events before it.
type Subtree struct {
	Size int64
	Root Hash
}

// Leaf returns the subtree of the one event whose header has this hash.
func Leaf(header Hash) Subtree { return Subtree{1, Hash(tlog.RecordHash(header[:]))} }

// Last returns the number of the last event left out.
func (o *Omission) Last() int64 { return o.First + o.Count - 1 }

// Add leaves out the next event too.
func (o *Omission) Add(header Hash) { o.Graft(Leaf(header)) }

// Join leaves out the events of next too. It must be valid, and start where o ends.
func (o *Omission) Join(next *Omission) {
	for subtree := range next.Subtrees() {
		o.Graft(subtree)
	}
}

// Graft leaves out the events of the next subtree too.
func (o *Omission) Graft(next Subtree) {
	start := o.Last()
	o.Count += next.Size
	// A subtree merges with its left sibling, unless some of that is not left out.
	for start&next.Size != 0 && start-next.Size >= o.First-1 {
		last := len(o.Hashes) - 1
		start -= next.Size
		next = Subtree{2 * next.Size, nodeHash(o.Hashes[last], next.Root)}
		o.Hashes = o.Hashes[:last]
	}
	o.Hashes = append(o.Hashes, next.Root)
}

// Check reports an omission that Add could not have made.
func (o *Omission) Check() error {
	if o.First < 1 || o.First > maxEvents || o.Count < 1 || o.Count > maxEvents {
		return fmt.Errorf("no log can leave out %d events from event %d", o.Count, o.First)
	}
	if needed := len(o.sizes()); needed != len(o.Hashes) {
		return fmt.Errorf("events %d to %d are left out, which takes %d hashes, not %d", o.First, o.Last(), needed, len(o.Hashes))
	}
	return nil
}

// Subtrees yields what a valid omission puts in the place of its events, in order.
func (o *Omission) Subtrees() iter.Seq[Subtree] {
	return func(yield func(Subtree) bool) {
		for i, size := range o.sizes() {
			if !yield(Subtree{size, o.Hashes[i]}) {
				return
			}
		}
	}
}

func (o *Omission) sizes() (sizes []int64) {
	for start := o.First - 1; start < o.Last(); {
		aligned := bits.TrailingZeros64(uint64(start))
		fitting := bits.Len64(uint64(o.Last()-start)) - 1
		size := int64(1) << min(aligned, fitting)
		sizes = append(sizes, size)
		start += size
	}
	return sizes
}

func nodeHash(left, right Hash) Hash { return Hash(tlog.NodeHash(tlog.Hash(left), tlog.Hash(right))) }
