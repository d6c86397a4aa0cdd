package field

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"testing"

	"github.com/coder/websocket"

	"sitehub/test/rig"
)

// A peer is either end of a tunnel, written from docs/tunnel-protocol.md
// without the tunnel package. It sends and reads only messages of one frame.
type peer struct {
	t      *testing.T
	socket *websocket.Conn
	unread []byte
}

// The kinds of message that these tests use.
const (
	kindHello, kindChallenge, kindProof, kindWelcome, kindGoodbye = 1, 2, 3, 4, 5
	kindPing, kindReport, kindReported, kindStep                  = 6, 8, 9, 10
	kindQuestion, kindAnswer                                      = 12, 13
)

func frame(kind byte, numbers []uint32, data string) []byte {
	prefix, _ := binary.Append([]byte{kind}, binary.BigEndian, numbers)
	return append(prefix, data...)
}

func message(kind byte, header, payload string) []byte {
	return frame(kind, []uint32{1, uint32(len(header + payload)), uint32(len(header)), uint32(len(payload))}, header+payload)
}

func (p *peer) write(frames []byte) {
	p.t.Helper()
	if err := p.socket.Write(p.t.Context(), websocket.MessageBinary, frames); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) send(kind byte, header, payload string) {
	p.t.Helper()
	p.write(message(kind, header, payload))
}

// expect returns the next message of a kind, passing over others.
func (p *peer) expect(kind byte) (header, payload []byte) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), rig.Patience)
	defer cancel()
	for {
		if len(p.unread) == 0 {
			var err error
			if _, p.unread, err = p.socket.Read(ctx); err != nil {
				p.t.Fatalf("waiting for a message of kind %d: %v", kind, err)
			}
		}
		got, size, headerSize := p.unread[0], binary.BigEndian.Uint32(p.unread[5:]), binary.BigEndian.Uint32(p.unread[9:])
		header, payload, p.unread = p.unread[17:17+headerSize], p.unread[17+headerSize:17+size], p.unread[17+size:]
		switch got {
		case kind:
			return header, payload
		case kindGoodbye:
			p.t.Fatalf("waiting for a message of kind %d: %s", kind, header)
		}
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func nonceOf(hello, challenge []byte) string {
	first, second := sha256.Sum256(hello), sha256.Sum256(challenge)
	return digest(bytes.Join([][]byte{first[:], second[:]}, nil))
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}
