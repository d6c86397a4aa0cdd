package index

import (
	"unicode"
	"unicode/utf8"
)

// A Term is the hash of something that an event is about, such as one site.
type Term uint64

// The parameters of 64-bit FNV-1a.
const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// NewTerm hashes a value of some kind. Values that strings.EqualFold takes for equal have one term.
func NewTerm(kind byte, value string) Term {
	hash := (fnvOffset ^ Term(kind)) * fnvPrime
	for _, r := range value {
		hash = (hash ^ Term(leastCase(r))) * fnvPrime
	}
	return hash
}

// leastCase returns the smallest of the code points that differ from r only in case.
func leastCase(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

// The low bits of a term choose its shard, and the high ones tell it from the others there.

func (t Term) shard() int { return int(t % Shards) }

func (t Term) key() uint32 { return uint32(t >> 32) }
