package tunnel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Sizes that both ends rely on.
const (
	// MaxPayload is the limit on one answer.
	MaxPayload = 16 << 20
	// MaxInFlight bounds the bytes that one side queues or reassembles.
	MaxInFlight = 64 << 20

	chunkSize = 64 << 10
	maxHeader = 512 << 10
	// maxUnproven bounds a message from a peer that has not yet proved who it is.
	maxUnproven = 16 << 10
	// maxOpen messages may be partly sent at once; so many of the largest fit in MaxInFlight.
	maxOpen = 3
)

// An outgoing message is cut into frames as the writer comes to it.
type outgoing struct {
	kind            kind
	id              uint32
	header, payload []byte
	started         bool
}

func (m *outgoing) left() int { return len(m.header) + len(m.payload) }

// appendFrame adds the message's next frame to out. The first gives the sizes.
func (m *outgoing) appendFrame(out []byte) []byte {
	size := min(m.left(), chunkSize)
	kind := m.kind
	if m.started {
		kind = kindMore
	}
	out = append(out, byte(kind))
	out = binary.BigEndian.AppendUint32(out, m.id)
	out = binary.BigEndian.AppendUint32(out, uint32(size))
	if !m.started {
		out = binary.BigEndian.AppendUint32(out, uint32(len(m.header)))
		out = binary.BigEndian.AppendUint32(out, uint32(len(m.payload)))
		m.started = true
	}
	for _, part := range []*[]byte{&m.header, &m.payload} {
		n := min(size, len(*part))
		out, *part, size = append(out, (*part)[:n]...), (*part)[n:], size-n
	}
	return out
}

// An incoming message is filled as its frames arrive.
type incoming struct {
	kind       kind
	headerSize int
	data       []byte // its capacity is the announced size, or the header's if noRoom
	left       int    // bytes still to come
	taken      int    // from the budget
	noRoom     bool
}

// An assembler turns frames back into messages.
type assembler struct {
	proven  bool
	budget  Budget // or nil
	open    map[uint32]*incoming
	scratch [17]byte
}

// errFrame marks a peer's breach of the format, as opposed to a lost connection.
var errFrame = errors.New("bad tunnel frame")

func badFrame(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errFrame, fmt.Sprintf(format, args...))
}

// readFrame reads one frame and returns the message that it completes, if any.
// It returns io.EOF when r has no more frames.
func (a *assembler) readFrame(r io.Reader) (*incoming, error) {
	prefix := a.scratch[:9]
	if _, err := io.ReadFull(r, prefix[:1]); err != nil {
		return nil, err
	}
	if err := readRest(r, prefix[1:]); err != nil {
		return nil, err
	}
	id, size := binary.BigEndian.Uint32(prefix[1:]), binary.BigEndian.Uint32(prefix[5:])
	if size > chunkSize {
		return nil, badFrame("a chunk of %d bytes is past the limit of 64 KiB", size)
	}
	message, err := a.messageFor(r, kind(prefix[0]), id)
	if err != nil {
		return nil, err
	}
	if message.left -= int(size); message.left < 0 {
		return nil, badFrame("message %d is longer than it announced", id)
	} else if message.left > 0 {
		if a.open == nil {
			a.open = map[uint32]*incoming{}
		}
		if a.open[id] = message; len(a.open) > maxOpen {
			return nil, badFrame("more than %d messages are unfinished", maxOpen)
		}
	}
	if err := message.fill(r, int(size)); err != nil || message.left > 0 {
		return nil, err
	}
	a.release(id)
	return message, nil
}

// fill reads a chunk, and discards what the message has no room for.
func (m *incoming) fill(r io.Reader, size int) error {
	from := len(m.data)
	kept := min(size, cap(m.data)-from)
	m.data = m.data[:from+kept]
	if err := readRest(r, m.data[from:]); err != nil || kept == size {
		return err
	}
	_, err := io.CopyN(io.Discard, r, int64(size-kept))
	return endedEarly(err)
}

func (a *assembler) messageFor(r io.Reader, k kind, id uint32) (*incoming, error) {
	message := a.open[id]
	switch {
	case k == kindMore && message == nil:
		return nil, badFrame("a chunk belongs to message %d, which was not begun", id)
	case k == kindMore:
		return message, nil
	case message != nil:
		return nil, badFrame("message %d was begun twice", id)
	}
	sizes := a.scratch[9:]
	if err := readRest(r, sizes); err != nil {
		return nil, err
	}
	header, payload := binary.BigEndian.Uint32(sizes), binary.BigEndian.Uint32(sizes[4:])
	switch {
	case header > maxHeader:
		return nil, badFrame("a header of %d bytes is past the limit of 512 KiB", header)
	case payload > MaxPayload:
		return nil, badFrame("a payload of %d bytes is past the limit of 16 MiB", payload)
	case !a.proven && header+payload > maxUnproven:
		return nil, badFrame("a handshake message of %d bytes is past the limit of 16 KiB", header+payload)
	}
	return a.reserve(k, int(header), int(payload)), nil
}

func readRest(r io.Reader, into []byte) error {
	_, err := io.ReadFull(r, into)
	return endedEarly(err)
}

func endedEarly(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // a dropped connection wraps these same errors
		return badFrame("it ends early")
	}
	return err
}
