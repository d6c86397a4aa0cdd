package actors

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/projections"
)

const (
	maxTimeline = 200
	// watchdogMargin leaves a worker time to log a silent site before it counts as stuck.
	watchdogMargin = 2 * time.Second
)

// A workerPool is the child workers of a tag supervisor or a job. A worker that
// panics or overruns fails its site and is replaced. Only their parent touches the pool.
type workerPool struct {
	host     *host
	pids     []*actor.PID  // by the worker's number; nil once it has been stopped
	calls    []*assignment // by the worker's number; nil while it is idle
	failures []failures    // by the worker's number
	busy     int
	timeline []*assignment
}

// An assignment is a site call that a worker has been given. Its Lane is that worker's number.
type assignment struct {
	WorkerCall
	site     int // the parent's index for it
	watchdog *time.Timer
}

// The messages between a pool and its workers.
type (
	startCall struct {
		call *assignment
		run  func(context.Context) calllog.Result
	}
	callEnded struct {
		call   *assignment
		result calllog.Result
	}
	callOverran struct{ call *assignment }
	callCrashed struct{ reason string }
)

// stopOnFailure is the strategy of a pool's parent, which replaces a worker rather than restart it.
var stopOnFailure = actor.WithSupervisor(actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective }))

func (p *workerPool) start(ctx actor.Context, workers int) {
	p.pids = make([]*actor.PID, workers)
	p.calls = make([]*assignment, workers)
	p.failures = make([]failures, workers)
	for number := range workers {
		p.spawn(ctx, number)
	}
}

func (p *workerPool) spawn(ctx actor.Context, number int) {
	who := identity{kind: kindWorker, name: fmt.Sprint("worker ", number+1), failures: &p.failures[number]}
	p.pids[number] = p.host.registry.spawn(ctx, who, func() describer { return &worker{host: p.host} })
}

func (p *workerPool) hasIdle() bool { return p.busy < len(p.pids) }

// assign gives an idle worker the call to a site, which has the time allowed to answer.
func (p *workerPool) assign(ctx actor.Context, site int, label string, allowed time.Duration, run func(context.Context) calllog.Result) {
	number := slices.Index(p.calls, nil)
	call := &assignment{WorkerCall: WorkerCall{Lane: number, Site: label, Began: time.Now()}, site: site}
	parent := ctx.Self()
	call.watchdog = time.AfterFunc(allowed+silenceGrace+watchdogMargin, func() {
		p.host.proto.Root.Send(parent, callOverran{call})
	})
	p.calls[number] = call
	p.busy++
	p.timeline = append(p.timeline, call)
	if len(p.timeline) > maxTimeline {
		p.timeline = p.timeline[1:]
	}
	ctx.Send(p.pids[number], startCall{call, run})
}

// receive handles the pool's part of its parent's message. If that ends a call,
// it returns the call's site and result.
func (p *workerPool) receive(ctx actor.Context) (site int, result calllog.Result, ended bool) {
	var call *assignment
	switch m := ctx.Message().(type) {
	case callEnded:
		call = m.call
		result = m.result
	case callOverran:
		if p.isUnderWay(m.call) {
			p.failures[m.call.Lane].last.Store(new("it overran its time at " + m.call.Site))
			ctx.Stop(p.pids[m.call.Lane])
			call, result = p.replace(ctx, m.call.Lane, "Site '%s' gave no answer in time.")
		}
	case *actor.Terminated:
		number := slices.IndexFunc(p.pids, func(pid *actor.PID) bool { return pid != nil && pid.Equal(m.Who) })
		if number >= 0 {
			call, result = p.replace(ctx, number, "The Hub's worker for site '%s' crashed.")
		}
	case *actor.Stopping, *actor.Restarting:
		p.stop(ctx)
	}
	if !p.isUnderWay(call) {
		return 0, calllog.Result{}, false
	}
	p.end(call, result.Outcome)
	return call.site, result, true
}

func (p *workerPool) isUnderWay(call *assignment) bool {
	return call != nil && p.calls[call.Lane] == call
}

func (p *workerPool) end(call *assignment, outcome events.Outcome) {
	call.watchdog.Stop()
	call.Ended = time.Now()
	call.Outcome = outcome
	p.calls[call.Lane] = nil
	p.busy--
}

// replace starts a new worker, and returns the old one's call, if it had one, with its failure.
func (p *workerPool) replace(ctx actor.Context, number int, format string) (*assignment, calllog.Result) {
	p.failures[number].restarts.Add(1)
	p.spawn(ctx, number)
	call := p.calls[number]
	if call == nil {
		return nil, calllog.Result{}
	}
	return call, calllog.Result{Outcome: events.Failed, Refusal: projections.Refuse(events.InternalError, format, call.Site)}
}

// stop ends every worker, which cancels its call. No result follows.
func (p *workerPool) stop(ctx actor.Context) {
	for number, pid := range p.pids {
		if call := p.calls[number]; call != nil {
			p.end(call, events.Failed)
		}
		if pid != nil {
			ctx.Stop(pid)
			p.pids[number] = nil
		}
	}
}

// describe adds the workers and their calls to what the parent knows.
func (p *workerPool) describe(detail WorkersDetail) *WorkersDetail {
	detail.Workers = len(p.pids)
	for _, call := range p.calls {
		if call != nil {
			detail.calling = append(detail.calling, call.Site)
		}
	}
	for _, call := range p.timeline {
		detail.Timeline = append(detail.Timeline, call.WorkerCall)
	}
	return &detail
}

// A worker calls one site at a time. The call waits on the site and the log,
// so it runs beside the actor, and is cancelled when the actor stops.
type worker struct {
	host   *host
	ctx    context.Context
	cancel context.CancelFunc
	label  string // of the site being called
}

func (w *worker) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		w.ctx, w.cancel = context.WithCancel(context.Background())
	case *actor.Stopping:
		w.cancel()
	case startCall:
		w.label = m.call.Site
		self := ctx.Self()
		// In the background, so that a call which is cut short logs its outcome before the log closes.
		started := w.host.background(func() { w.run(self, m) })
		if !started {
			refusal := projections.Unsent(events.OperationRefused, "The Hub node is stopping.")
			ctx.Send(self, callEnded{m.call, calllog.Refused(refusal)})
		}
	case callEnded:
		w.label = ""
		ctx.Send(ctx.Parent(), m)
	case callCrashed:
		panic(m.reason)
	}
}

func (w *worker) run(self *actor.PID, m startCall) {
	root := w.host.proto.Root
	defer func() {
		if reason := recover(); reason != nil {
			root.Send(self, callCrashed{fmt.Sprintf("%v\n%s", reason, debug.Stack())})
		}
	}()
	root.Send(self, callEnded{m.call, m.run(w.ctx)})
}

func (w *worker) describe() Description {
	if w.label == "" {
		return Description{State: "idle"}
	}
	return Description{State: "at " + w.label, At: w.label}
}
