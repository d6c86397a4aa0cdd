package actors

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/wire/tunnel"
)

// maxSiteCalls also keeps a site actor's mailbox short.
const maxSiteCalls = 256

var errSiteCalls = errors.New("the limit of 256 calls in flight for one site is reached")

// A siteHandle is the way to a site's actor, and the limits on what reaches it.
type siteHandle struct {
	pid          *actor.PID
	calls, bytes atomic.Int64
	// A site that flaps or floods slows itself down rather than fill the log.
	tunnels, events *rate.Limiter
	reports         *reportBudget
}

// siteHandle returns the handle of a site, starting its actor if need be.
func (s *System) siteHandle(site events.Ref) *siteHandle {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sites[site.ID] == nil {
		produce := func() describer { return &siteActor{system: s, id: site.ID} }
		s.sites[site.ID] = &siteHandle{
			pid:     s.roster.spawn(s.proto.Root, kindSite, site.Name, produce, actor.WithGuardian(actor.RestartingSupervisorStrategy())),
			tunnels: rate.NewLimiter(rate.Every(30*time.Second), 20),
			events:  rate.NewLimiter(1, 300),
			reports: newReportBudget(),
		}
	}
	return s.sites[site.ID]
}

// A line connects one call to the actor of its site, on whichever node that is.
type line interface {
	send(step)
	// heard gives the site's messages. An Answer or an error is the last.
	heard() <-chan reply
	close()
}

// A flight is a line to a site actor on this node.
type flight struct {
	system  *System
	site    *siteHandle
	call    events.Call
	nonce   string
	bytes   int64
	began   time.Time
	replies chan reply
}

// replyRoom is how many of a site's messages wait for a slow assistant before notices are dropped.
const replyRoom = 32

// admit opens a flight unless that would pass a limit.
func (s *System) admit(call events.Call, nonce string, bytes int) (*flight, error) {
	if !s.budget.Take(bytes) {
		return nil, errNodeBytes
	}
	f := &flight{system: s, site: s.siteHandle(call.Site), call: call, nonce: nonce, bytes: int64(bytes), began: time.Now()}
	calls, siteBytes := f.site.calls.Add(1), f.site.bytes.Add(f.bytes)
	var err error
	switch {
	case calls > maxSiteCalls:
		err = errSiteCalls
	case siteBytes > tunnel.MaxInFlight:
		err = tunnel.ErrBacklog
	default:
		f.replies = make(chan reply, replyRoom)
		return f, nil
	}
	f.release()
	return nil, err
}

func (f *flight) send(s step)         { f.system.proto.Root.Send(f.site.pid, send{f, s}) }
func (f *flight) heard() <-chan reply { return f.replies }

func (f *flight) close() {
	f.system.proto.Root.Send(f.site.pid, land{f})
	f.release()
}

func (f *flight) release() {
	f.site.calls.Add(-1)
	f.site.bytes.Add(-f.bytes)
	f.system.budget.Give(int(f.bytes))
}

// offer passes on a message that is not the last, if there is room. Progress
// leaves room for a question, and a question for the last reply.
func (f *flight) offer(r reply) {
	keepFree := 1
	if _, isProgress := r.message.(tunnel.Progress); isProgress {
		keepFree = 2
	}
	if len(f.replies) < cap(f.replies)-keepFree {
		f.replies <- r
	}
}
