package actors

import (
	"errors"
	"sync/atomic"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/tunnel"
)

// maxSiteCalls also keeps a site actor's mailbox short.
const maxSiteCalls = 256

var errSiteCalls = errors.New("the limit of 256 calls in flight for one site is reached")

// A line connects one call to the actor of its site, on whichever node that is.
type line interface {
	send(step)
	// heard gives the site's messages. An Answer or an error is the last.
	heard() <-chan *reply
	close()
}

// A localLine is a line to a site actor on this node.
type localLine struct {
	sites   *Sites
	site    *siteHandle
	call    events.Call
	nonce   string
	bytes   int64
	began   time.Time
	replies chan *reply // pointers, because every call pays for the whole buffer and most hear one reply
	// finished says that the actor has let go of the line, and need not be woken to forget it.
	finished atomic.Bool
}

// replyRoom is how many of a site's messages wait for a slow assistant before notices are dropped.
const replyRoom = 32

// admit opens a line unless that would pass a limit.
func (s *Sites) admit(call events.Call, nonce string, bytes int) (*localLine, error) {
	if !s.budget.Take(bytes) {
		return nil, errNodeBytes
	}
	f := &localLine{sites: s, site: s.siteHandle(call.Site), call: call, nonce: nonce, bytes: int64(bytes), began: time.Now()}
	calls, siteBytes := f.site.calls.Add(1), f.site.bytes.Add(f.bytes)
	var err error
	switch {
	case calls > maxSiteCalls:
		err = errSiteCalls
	case siteBytes > tunnel.MaxInFlight:
		err = tunnel.ErrBacklog
	default:
		f.replies = make(chan *reply, replyRoom)
		return f, nil
	}
	f.release()
	return nil, err
}

func (f *localLine) send(s step)          { f.sites.proto.Root.Send(f.site.pid, send{f, s}) }
func (f *localLine) heard() <-chan *reply { return f.replies }

func (f *localLine) close() {
	if !f.finished.Load() {
		f.sites.proto.Root.Send(f.site.pid, forget{f})
	}
	f.release()
}

func (f *localLine) release() {
	f.site.calls.Add(-1)
	f.site.bytes.Add(-f.bytes)
	f.sites.budget.Give(int(f.bytes))
}

// offer passes on a message that is not the last, if there is room. Progress
// leaves room for a question, and a question for the last reply.
func (f *localLine) offer(r reply) {
	keepFree := 1
	if _, isProgress := r.message.(tunnel.Progress); isProgress {
		keepFree = 2
	}
	if len(f.replies) < cap(f.replies)-keepFree {
		f.replies <- &r
	}
}
