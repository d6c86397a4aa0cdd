package tunnel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// stalled returns a Conn whose writer is the test, through nextBatch.
func stalled(t *testing.T) *Conn {
	return &Conn{ctx: t.Context(), outbox: outbox{writing: make(chan struct{})}}
}

func (a *assembler) readAll(frames io.Reader) (messages []*incoming, err error) {
	for {
		switch message, err := a.readFrame(frames); {
		case errors.Is(err, io.EOF):
			return messages, nil
		case err != nil:
			return messages, err
		case message != nil:
			messages = append(messages, message)
		}
	}
}

func frame(k kind, data string, numbers ...uint32) []byte {
	prefix, _ := binary.Append([]byte{byte(k)}, binary.BigEndian, numbers)
	return append(prefix, data...)
}

var badFrames = map[string][]byte{
	"it ends early":                     frame(kindPong, "{", 1, 2, 2, 0),
	"a chunk of 65537 bytes":            frame(kindPong, "", 1, chunkSize+1, 2, 0),
	"a header of 524289 bytes":          frame(kindPong, "", 1, 0, maxHeader+1, 0),
	"a payload of 4294967295 bytes":     frame(kindPong, "", 1, 0, 1, 1<<32-1),
	"longer than it announced":          frame(kindPong, "{} ", 1, 3, 2, 0),
	"message 5, which was not begun":    frame(kindMore, "x", 5, 1),
	"message 5 was begun twice":         bytes.Repeat(frame(kindPong, "{", 5, 1, 2, 0), 2),
	"more than 3 messages are unfinish": slices.Concat(frame(kindPong, "", 1, 0, 2, 0), frame(kindPong, "", 2, 0, 2, 0), frame(kindPong, "", 3, 0, 2, 0), frame(kindPong, "", 4, 0, 2, 0)),
}

func TestBadFrameIsNamed(t *testing.T) {
	for cause, frames := range badFrames {
		if _, err := (&assembler{proven: true}).readAll(bytes.NewReader(frames)); !errors.Is(err, errFrame) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// FuzzFrames checks that no input panics, is taken for a lost connection, or holds more memory than the limits allow.
func FuzzFrames(f *testing.F) {
	for _, frames := range badFrames {
		f.Add(frames, true)
	}
	for _, m := range everyMessage {
		f.Add(m.frames(1), false)
	}
	f.Fuzz(func(t *testing.T, frames []byte, proven bool) {
		a, limit := &assembler{proven: proven}, maxUnproven
		if proven {
			limit = maxHeader + MaxPayload
		}
		messages, err := a.readAll(iotest.OneByteReader(bytes.NewReader(frames)))
		if err != nil && !errors.Is(err, errFrame) || err == nil && len(a.open) > maxOpen {
			t.Fatalf("%v, with %d messages open", err, len(a.open))
		}
		for _, m := range a.open {
			if cap(m.data) > limit {
				t.Fatalf("%d bytes are held", cap(m.data))
			}
		}
		for _, m := range messages {
			if decode := decoders[m.kind]; decode != nil {
				if message, err := decode(m.data[:m.headerSize]); err == nil && message.kind() != m.kind {
					t.Fatalf("kind %d was read as %T", m.kind, message)
				}
			}
		}
	})
}

// FuzzChunking sends messages of sizes around the chunk's, at any moment of the writing.
func FuzzChunking(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random, source := rand.New(rand.NewPCG(seed, 0)), rand.NewChaCha8([32]byte{byte(seed)})
		part := func(mostChunks int) []byte {
			data := make([]byte, max(0, random.IntN(mostChunks+1)*chunkSize+random.IntN(5)-2))
			_, _ = source.Read(data)
			return data
		}
		const messages = 12 // each has its number as its kind
		c, a := stalled(t), &assembler{proven: true}
		sent, lastSmall := map[kind][2][]byte{}, kind(0)
		for next := kind(1); next <= messages || len(sent) > 0; {
			if next <= messages && (len(sent) == 0 || random.IntN(3) > 0) {
				sent[next] = [2][]byte{part(random.IntN(2)), part(random.IntN(4))}
				if err := c.send(next, sent[next][0], sent[next][1]); err != nil {
					t.Fatal(err)
				}
				next++
				continue
			}
			arrived, err := a.readAll(bytes.NewReader(c.outbox.nextBatch(nil)))
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range arrived {
				if want, ok := sent[m.kind]; !ok || !bytes.Equal(m.data[:m.headerSize], want[0]) || !bytes.Equal(m.data[m.headerSize:], want[1]) {
					t.Fatalf("message %d was changed or repeated", m.kind)
				}
				if delete(sent, m.kind); len(m.data) <= chunkSize {
					if m.kind < lastSmall {
						t.Fatalf("small message %d came after %d", m.kind, lastSmall)
					}
					lastSmall = m.kind
				}
			}
		}
		if c.outbox.queued != 0 || len(a.open) != 0 {
			t.Fatalf("%d bytes are still queued, and %d messages open", c.outbox.queued, len(a.open))
		}
	})
}

func TestPingGetsThroughAQueueFullOfLargeAnswers(t *testing.T) {
	c, large := stalled(t), make([]byte, MaxPayload+1)
	if err := c.Send(Answer{}, large); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past 16 MiB: %v", err)
	}
	for range MaxInFlight / MaxPayload {
		if err := c.send(kindAnswer, nil, large[:MaxPayload]); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Send(Answer{}, large[:chunkSize]); !errors.Is(err, ErrBacklog) {
		t.Errorf("past 64 MiB: %v", err)
	}
	if err := c.Send(Ping{}, nil); err != nil || kind(c.outbox.nextBatch(nil)[0]) != kindPing {
		t.Errorf("the ping is not first: %v", err)
	}
}
