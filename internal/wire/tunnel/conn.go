package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/rawjson"
)

const (
	// PingInterval is under the 30 s after which many proxies cut an idle stream.
	PingInterval = 20 * time.Second
	silenceLimit = 50 * time.Second
	// goodbyeGrace is how long the closing side waits for the other to hang up.
	goodbyeGrace = time.Second
	maxReason    = 500
)

var (
	errLost    = errors.New("the connection was lost")
	errStalled = errors.New("the other side stopped reading")
)

// Conn is one end of a tunnel. Any goroutine may Send or Close; one calls
// Receive, and goes on until it reports that the tunnel has closed.
type Conn struct {
	socket *websocket.Conn
	ctx    context.Context // its cause is why the tunnel closed
	end    context.CancelCauseFunc
	outbox outbox

	frames    io.Reader // the WebSocket message being read
	assembler assembler
	silence   *time.Timer
	received  atomic.Int64
}

// NewConn takes over a WebSocket connection.
func NewConn(socket *websocket.Conn) *Conn {
	socket.SetReadLimit(-1) // frames have their own limits
	c := &Conn{socket: socket}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.silence = time.AfterFunc(silenceLimit, func() { c.abort(fmt.Errorf("nothing was heard for %v", silenceLimit)) })
	return c
}

// Context ends when the tunnel closes, with the reason as its cause.
func (c *Conn) Context() context.Context { return c.ctx }

// Traffic returns the bytes of the messages so far.
func (c *Conn) Traffic() (received, sent int64) { return c.received.Load(), c.outbox.sent.Load() }

// Close tells the other side the reason and hangs up. It does not wait.
func (c *Conn) Close(reason string) { c.closeWith(goodbye{Reason: reason}) }

func (c *Conn) closeWith(bye goodbye) {
	if c.ctx.Err() != nil {
		return
	}
	_ = c.Send(bye, nil) // a courtesy: the tunnel closes either way
	c.end(errors.New(bye.Reason))
	time.AfterFunc(goodbyeGrace, func() { c.abort(nil) })
}

// CloseAndWait is Close for a process that is about to exit. It waits until the goodbye has been written.
func (c *Conn) CloseAndWait(ctx context.Context, reason string) {
	_ = c.Send(goodbye{Reason: reason}, nil) // a courtesy, as in Close
	c.Flush(ctx)
	c.Close(reason)
}

func (c *Conn) abort(cause error) {
	c.end(cause)
	c.silence.Stop()
	_ = c.socket.CloseNow() // fails only when already closed
}

// ClosedByPeer is the error of a tunnel that the other side closed on purpose.
type ClosedByPeer struct {
	Reason string
	// KeyUnknown says that a hub refused the handshake for the site's key. Release 0.1.0 does not say so.
	KeyUnknown bool
}

func (e ClosedByPeer) Error() string { return "closed by the other side: " + e.Reason }

// Receive returns the next message and its payload. It skips kinds that this
// version does not know. Its error, unless it is ErrNoRoom, is why the tunnel closed.
func (c *Conn) Receive() (Message, []byte, error) {
	message, _, payload, err := c.receive()
	return message, payload, err
}

func (c *Conn) receive() (message Message, header, payload []byte, err error) {
	for c.ctx.Err() == nil {
		in, err := c.nextMessage()
		if errors.Is(err, errFrame) {
			c.Close(err.Error())
		} else if err != nil {
			c.abort(errLost)
		}
		if err != nil || decoders[in.kind] == nil {
			continue
		}
		c.received.Add(int64(len(in.data)))
		header, payload = in.data[:in.headerSize], in.data[in.headerSize:]
		message, err = decoders[in.kind](header)
		if err != nil {
			c.Close(badFrame("the header of a message of kind %d cannot be read: %.200s", in.kind, err).Error())
		} else if bye, ok := message.(goodbye); ok {
			c.abort(ClosedByPeer{Reason: rawjson.Prefix(bye.Reason, maxReason), KeyUnknown: bye.KeyUnknown})
		} else if c.ctx.Err() == nil {
			if in.noRoom {
				return message, header, nil, ErrNoRoom
			}
			return message, header, payload, nil
		}
	}
	c.assembler.releaseAll()
	return nil, nil, nil, context.Cause(c.ctx)
}

func (c *Conn) nextMessage() (*incoming, error) {
	for {
		if c.frames == nil {
			messageType, frames, err := c.socket.Reader(context.Background())
			if err != nil {
				return nil, err
			}
			if messageType != websocket.MessageBinary {
				return nil, badFrame("WebSocket messages must be binary")
			}
			c.frames = frames
			c.silence.Reset(silenceLimit)
		}
		message, err := c.assembler.readFrame(c.frames)
		if err == io.EOF { //nolint:errorlint // exactly the end of this WebSocket message
			c.frames = nil
		} else if message != nil || err != nil {
			return message, err
		}
	}
}
