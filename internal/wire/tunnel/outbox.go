package tunnel

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/rawjson"
)

// Errors of Send. After any error from it, nothing of the message was sent.
var (
	ErrBacklog  = errors.New("the limit of 64 MiB in flight for one site is reached")
	ErrTooLarge = errors.New("the message is past the tunnel's limit of 16 MiB")
)

// smallReserve lets pings and refusals through a queue that large messages have filled.
const smallReserve = 4 << 20

// An outbox queues messages for a writer that runs only while there are any,
// so an idle tunnel costs no second goroutine.
type outbox struct {
	mu           sync.Mutex
	small, large []*outgoing
	queued       int
	lastID       uint32
	writing      chan struct{} // closed when the writer runs dry; nil while there is none
	sent         atomic.Int64
}

var batches = sync.Pool{New: func() any { return new([]byte) }}

// Send queues a message and returns at once. Messages of one chunk arrive in
// order, and may overtake longer ones.
func (c *Conn) Send(message Message, payload []byte) error {
	return c.send(message.kind(), rawjson.Encode(message), payload)
}

func (c *Conn) send(k kind, header, payload []byte) error {
	if len(header) > maxHeader || len(payload) > MaxPayload {
		return ErrTooLarge
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	m := &outgoing{kind: k, header: header, payload: payload}
	o := &c.outbox
	queue, limit := &o.small, MaxInFlight+smallReserve
	if m.left() > chunkSize {
		queue, limit = &o.large, MaxInFlight
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued+m.left() > limit {
		return ErrBacklog
	}
	o.queued += m.left()
	o.sent.Add(int64(m.left()))
	o.lastID++
	m.id = o.lastID
	*queue = append(*queue, m)
	if o.writing == nil {
		o.writing = make(chan struct{})
		go c.write()
	}
	return nil
}

// Flush waits until what has been queued is written, or never will be.
func (c *Conn) Flush(ctx context.Context) {
	c.outbox.mu.Lock()
	writing := c.outbox.writing
	c.outbox.mu.Unlock()
	if writing != nil {
		select {
		case <-writing:
		case <-c.ctx.Done():
		case <-ctx.Done():
		}
	}
}

func (c *Conn) write() {
	batch := batches.Get().(*[]byte)
	defer batches.Put(batch)
	for {
		runtime.Gosched() // calls that are about to send get to share this write
		if *batch = c.outbox.nextBatch((*batch)[:0]); len(*batch) == 0 {
			return
		}
		stall := time.AfterFunc(silenceLimit, func() { c.abort(errStalled) }) // cheaper than a context with a deadline
		err := c.socket.Write(context.Background(), websocket.MessageBinary, *batch)
		stall.Stop()
		if err != nil {
			return // the reader reports a lost connection, after any goodbye still to be read
		}
	}
}

// nextBatch fills one WebSocket message: waiting small messages first, then one
// chunk of a large one. It retires the writer when there is nothing left.
func (o *outbox) nextBatch(batch []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	take := func(m *outgoing) {
		o.queued -= min(m.left(), chunkSize)
		batch = m.appendFrame(batch)
	}
	for len(o.small) > 0 && len(batch) < chunkSize {
		take(o.small[0])
		o.small[0], o.small = nil, o.small[1:]
	}
	if len(o.large) > 0 {
		m := o.large[0]
		if take(m); m.left() == 0 {
			o.large[0], o.large = nil, o.large[1:]
		} else { // the first maxOpen take turns
			turns := o.large[:min(len(o.large), maxOpen)]
			turns[copy(turns, turns[1:])] = m
		}
	}
	if len(batch) == 0 {
		close(o.writing)
		o.writing = nil
	}
	return batch
}
