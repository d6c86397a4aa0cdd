// Package events is the hub's only state: what an event is, the types there
// are, the Store that keeps them and the Log that writes them.
// docs/event-log.md describes the stored format.
package events

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"
)

// Hash is a SHA-256 sum. Its text form is hexadecimal.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("a hash has %d hexadecimal digits, not %d", hex.EncodedLen(len(h)), len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Header is the part of an event that chains and seals cover. It holds only a
// salted hash of the body, so a body can be withheld and the rest still verifies.
type Header struct {
	Stream   string    `json:"stream"`
	Revision int64     `json:"revision"` // the first is 1
	ID       string    `json:"id"`
	Type     string    `json:"type"`
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`     // to the microsecond
	Previous Hash      `json:"previous"` // of the stream's header before; zero for the first
	BodyHash Hash      `json:"bodyHash"`
}

// Hash sums the header's members, one to a line.
func (h *Header) Hash() Hash {
	text := append(make([]byte, 0, 384), "sitehub event 1\n"...)
	text = append(append(text, h.Stream...), '\n')
	text = append(strconv.AppendInt(text, h.Revision, 10), '\n')
	text = append(append(text, h.ID...), '\n')
	text = append(append(text, h.Type...), '\n')
	text = append(strconv.AppendInt(text, int64(h.Version), 10), '\n')
	text = append(strconv.AppendInt(text, h.Time.UnixMicro(), 10), '\n')
	text = append(hex.AppendEncode(text, h.Previous[:]), '\n')
	text = append(hex.AppendEncode(text, h.BodyHash[:]), '\n')
	return sha256.Sum256(text)
}

// Position is a place in a store's order of all events. It grows, may have
// gaps, and means nothing in another store.
type Position uint64

// Event is one stored fact.
type Event struct {
	Header
	Salt     []byte
	Body     []byte // JSON; nil when withheld
	Position Position
	// Life is how long after its Time an event of a passing stream is kept.
	// It is the same throughout a stream, and is not read back.
	Life time.Duration
	// Omitted is set, and the header empty, where a Query with Omissions finds events left out.
	Omitted *Omission
}

// SaltSize is the length of an event's Salt.
const SaltSize = 16

// HashBody returns what the header's BodyHash should be.
func (e *Event) HashBody() Hash {
	hash := sha256.New()
	hash.Write(e.Salt)
	hash.Write(e.Body)
	var sum Hash
	hash.Sum(sum[:0])
	return sum
}
