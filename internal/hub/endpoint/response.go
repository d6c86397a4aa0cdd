package endpoint

import (
	"errors"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// keepAliveInterval is under the 30 s after which many proxies cut an idle stream.
const keepAliveInterval = 15 * time.Second

// A response is plain JSON unless something has to come before the result
// (progress, a question, a keep-alive), which turns it into an event stream.
type response struct {
	w       http.ResponseWriter
	control *http.ResponseController
	id      rawjson.Value

	mu        sync.Mutex
	streaming bool
	done      bool
	keepAlive *time.Timer
}

var errDone = errors.New("the response has ended")

func newResponse(w http.ResponseWriter) *response {
	r := &response{w: w, control: http.NewResponseController(w)}
	r.keepAlive = time.AfterFunc(math.MaxInt64, r.comment)
	return r
}

// keepOpen starts the keep-alives. One sent while the request was still arriving would cut it off.
func (r *response) keepOpen() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepAlive.Reset(keepAliveInterval)
}

// comment writes something that clients ignore.
func (r *response) comment() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.event(net.Buffers{[]byte(":\n")}) // a dead client shows in the request's context
}

// send puts a message before the result.
func (r *response) send(message *mcpwire.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.event(append(net.Buffers{[]byte("data: ")}, message.Parts()...))
}

func (r *response) event(parts net.Buffers) error {
	if r.done {
		return errDone
	}
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Accel-Buffering", "no")
	}
	r.keepAlive.Reset(keepAliveInterval)
	return r.write(append(parts, []byte("\n")))
}

// write relies on hubhttp.DropStalledReaders, around all of the node's routes, for its timeout.
func (r *response) write(parts net.Buffers) error {
	if sizeOf(parts) <= worthJoining {
		parts = net.Buffers{slices.Concat(parts...)}
	}
	if _, err := parts.WriteTo(r.w); err != nil {
		return err
	}
	return r.control.Flush()
}

// worthJoining is the size up to which a copy costs less than setting that timeout for each part.
const worthJoining = 2 << 10

func sizeOf(parts net.Buffers) (size int) {
	for _, part := range parts {
		size += len(part)
	}
	return size
}

func (r *response) finish(result rawjson.Value) error {
	return r.end(http.StatusOK, &mcpwire.Message{ID: r.id, Result: result})
}

func (r *response) fail(status int, failure *mcpwire.Error) {
	_ = r.end(status, &mcpwire.Message{ID: r.id, Error: failure}) // There is nobody left to tell.
}

// accept ends the response to a message that has no answer.
func (r *response) accept() { _ = r.end(http.StatusAccepted, nil) }

// end writes the last message. Only the first call does anything.
func (r *response) end(status int, message *mcpwire.Message) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.done:
	case message == nil:
		r.w.WriteHeader(status)
	case r.streaming:
		err = r.event(append(net.Buffers{[]byte("data: ")}, message.Parts()...))
	default:
		err = r.writeJSON(status, message.Parts())
	}
	r.done = true
	return err
}

// finishBatch writes the responses to a batch: as an array or, in a stream, each as an event.
func (r *response) finishBatch(replies []rawjson.Value) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.done = true }()
	if !r.streaming {
		return r.writeJSON(http.StatusOK, net.Buffers{rawjson.Array(replies)})
	}
	for _, reply := range replies {
		if err := r.event(net.Buffers{[]byte("data: "), reply, []byte("\n")}); err != nil {
			return err
		}
	}
	return nil
}

func (r *response) writeJSON(status int, parts net.Buffers) error {
	r.w.Header().Set("Content-Type", "application/json")
	r.w.Header().Set("Content-Length", strconv.Itoa(sizeOf(parts)))
	r.w.WriteHeader(status)
	return r.write(parts)
}

// close keeps any goroutine from writing once the handler has returned.
func (r *response) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done = true
	r.keepAlive.Stop()
}

func (r *response) setHeader(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.w.Header().Set(name, value)
}
