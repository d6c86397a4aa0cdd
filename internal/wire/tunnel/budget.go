package tunnel

import "errors"

// A Budget bounds the memory in which many tunnels reassemble their large messages.
type Budget interface {
	Take(bytes int) bool
	Give(bytes int)
}

// ErrNoRoom comes from Receive with a message whose payload was discarded. The tunnel stays open.
var ErrNoRoom = errors.New("there was no room for the message's payload")

// Limit has each message of more than one chunk take its size from a budget,
// until it is complete or Receive has reported the tunnel's end. Call it before Receive.
func (c *Conn) Limit(budget Budget) { c.assembler.budget = budget }

func (a *assembler) reserve(k kind, header, payload int) *incoming {
	size := header + payload
	m := &incoming{kind: k, headerSize: header, left: size}
	switch {
	case a.budget == nil || size <= chunkSize:
	case a.budget.Take(size):
		m.taken = size
	default:
		m.noRoom, size = true, header
	}
	m.data = make([]byte, 0, size)
	return m
}

func (a *assembler) release(id uint32) {
	if m := a.open[id]; m != nil && m.taken > 0 {
		a.budget.Give(m.taken)
	}
	delete(a.open, id)
}

func (a *assembler) releaseAll() {
	for id := range a.open {
		a.release(id)
	}
}
