package actors

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/calllog"
	"sitehub/projections"
)

// A crew is the child workers of a tag supervisor or a job. A worker that
// panics or overruns fails its site and is replaced. Only its actor touches it.
type crew struct {
	system *System
	idle   []*actor.PID
	busy   map[string]*shift // by the worker's id
	hired  int
}

// A shift is one worker's visit to one site.
type shift struct {
	index    int
	label    string
	watchdog *time.Timer
}

// The messages between a crew and its workers.
type (
	visit struct {
		work func(context.Context) calllog.Result
	}
	visited struct {
		worker *actor.PID
		result calllog.Result
	}
	overran struct {
		worker *actor.PID
		shift  *shift
	}
	crashed struct{ reason string }
)

// stopOnFailure is the strategy of a crew's actor: it hires afresh rather than restart a worker.
var stopOnFailure = actor.WithSupervisor(actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective }))

func (c *crew) hire(ctx actor.Context, workers int) {
	if c.busy == nil {
		c.busy = map[string]*shift{}
	}
	for range workers {
		c.hired++
		props := c.system.roster.props("worker", fmt.Sprint("worker ", c.hired), c.system.config.Logger, func() actor.Actor { return &worker{} })
		c.idle = append(c.idle, ctx.Spawn(props))
	}
}

// assign gives a site to an idle worker, which has until limit to come back.
func (c *crew) assign(ctx actor.Context, index int, label string, limit time.Duration, work func(context.Context) calllog.Result) {
	worker, self, root := c.idle[0], ctx.Self(), c.system.proto.Root
	s := &shift{index: index, label: label}
	s.watchdog = time.AfterFunc(limit, func() { root.Send(self, overran{worker, s}) })
	c.idle, c.busy[worker.Id] = c.idle[1:], s
	ctx.Send(worker, visit{work})
}

// receive handles the crew's messages. If one ends a shift, it returns that and its result.
func (c *crew) receive(ctx actor.Context) (*shift, calllog.Result) {
	switch m := ctx.Message().(type) {
	case visited:
		if s := c.end(m.worker); s != nil {
			c.idle = append(c.idle, m.worker)
			return s, m.result
		}
	case overran:
		if c.busy[m.worker.Id] == m.shift {
			ctx.Stop(m.worker)
			return c.replace(ctx, m.worker, "Site '%s' gave no answer in time.")
		}
	case *actor.Terminated:
		if c.busy[m.Who.Id] != nil {
			return c.replace(ctx, m.Who, "The Hub's worker for site '%s' crashed.")
		}
	case *actor.Stopping:
		for _, s := range c.busy {
			s.watchdog.Stop()
		}
		clear(c.busy)
	}
	return nil, calllog.Result{}
}

func (c *crew) end(worker *actor.PID) *shift {
	s := c.busy[worker.Id]
	if s != nil {
		s.watchdog.Stop()
		delete(c.busy, worker.Id)
	}
	return s
}

func (c *crew) replace(ctx actor.Context, worker *actor.PID, why string) (*shift, calllog.Result) {
	s := c.end(worker)
	c.hire(ctx, 1)
	return s, calllog.Result{Outcome: events.Failed, Refusal: projections.Refuse(events.InternalError, why, s.label)}
}

// A worker visits one site at a time. The visit waits on the site and the log,
// so it runs beside the actor and lives and dies with it.
type worker struct {
	ctx  context.Context
	stop context.CancelFunc
}

func (w *worker) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		w.ctx, w.stop = context.WithCancel(context.Background())
	case *actor.Stopping:
		w.stop()
	case visit:
		go w.visit(ctx.ActorSystem().Root, ctx.Self(), ctx.Parent(), m)
	case crashed:
		panic(m.reason)
	}
}

func (w *worker) visit(root *actor.RootContext, self, parent *actor.PID, v visit) {
	defer func() {
		if reason := recover(); reason != nil {
			root.Send(self, crashed{fmt.Sprintf("%v\n%s", reason, debug.Stack())})
		}
	}()
	root.Send(parent, visited{self, v.work(w.ctx)})
}
