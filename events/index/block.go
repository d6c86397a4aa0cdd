package index

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"sitehub/events"
)

const (
	// BlockEvents is how many events are indexed at once, and so about the most that a search has to scan.
	BlockEvents = 1000
	// Shards is how many parts a block is stored in. A search reads one for each of its terms.
	Shards = 32

	keyBytes = 4
)

// A Block indexes the events with positions after After, up to and including Through.
type Block struct {
	After, Through   events.Position
	Events           int   // how many there were when it was made
	Earliest, Latest int64 // of their times, in Unix microseconds
	// Shards hold an entry for each term of each event: the term's key, then the distance from After as a varint.
	Shards [Shards][]byte
}

func newBlock(after events.Position) Block {
	return Block{After: after, Through: after, Earliest: math.MaxInt64, Latest: math.MinInt64}
}

// add extends the block to a later event.
func (b *Block) add(event *events.Event, terms []Term) {
	b.Through = event.Position
	b.Events++
	b.Earliest = min(b.Earliest, event.Time.UnixMicro())
	b.Latest = max(b.Latest, event.Time.UnixMicro())
	for i, term := range terms {
		if slices.Contains(terms[:i], term) {
			continue
		}
		shard := binary.BigEndian.AppendUint32(b.Shards[term.shard()], term.key())
		b.Shards[term.shard()] = binary.AppendUvarint(shard, uint64(event.Position-b.After))
	}
}

// walk visits the entries of a shard, which are in the order of the log.
func (b *Block) walk(shard int, visit func(key uint32, position events.Position)) error {
	least := uint64(1)
	for rest := b.Shards[shard]; len(rest) > 0; {
		distance, width := binary.Uvarint(rest[min(keyBytes, len(rest)):])
		if width <= 0 || distance < least || distance > uint64(b.Through-b.After) {
			return fmt.Errorf("%w between positions %d and %d", ErrDamaged, b.After+1, b.Through)
		}
		visit(binary.BigEndian.Uint32(rest), b.After+events.Position(distance))
		least = distance
		rest = rest[keyBytes+width:]
	}
	return nil
}

// find returns the positions that have all of one or more terms, in order.
func (b *Block) find(terms []Term) (found []events.Position, _ error) {
	for i, term := range terms {
		var kept []events.Position
		err := b.walk(term.shard(), func(key uint32, position events.Position) {
			if key != term.key() {
				return
			}
			if _, hasTheOthers := slices.BinarySearch(found, position); hasTheOthers || i == 0 {
				kept = append(kept, position)
			}
		})
		if err != nil {
			return nil, err
		}
		found = slices.Compact(kept)
	}
	return found, nil
}
