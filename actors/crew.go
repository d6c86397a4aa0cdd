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

// A crew is the child workers of a tag supervisor or a job. A worker that
// panics or overruns fails its site and is replaced. Only its actor touches it.
type crew struct {
	system   *System
	lanes    []lane
	busy     int
	timeline []*shift
}

// A lane is one place in the crew.
type lane struct {
	worker *actor.PID
	shift  *shift // nil while it is idle
}

type shift struct {
	Shift
	index    int // of the site, as the crew's actor counts
	watchdog *time.Timer
}

const maxTimeline = 200

// The messages between a crew and its workers.
type (
	visit struct {
		shift *shift
		work  func(context.Context) calllog.Result
	}
	visited struct {
		shift  *shift
		result calllog.Result
	}
	overran struct{ shift *shift }
	crashed struct{ reason string }
)

// stopOnFailure is the strategy of a crew's actor: it hires afresh rather than restart a worker.
var stopOnFailure = actor.WithSupervisor(actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective }))

func (c *crew) start(ctx actor.Context, workers int) {
	c.lanes = make([]lane, workers)
	for i := range c.lanes {
		c.hire(ctx, i)
	}
}

func (c *crew) hire(ctx actor.Context, lane int) {
	c.lanes[lane].worker = c.system.roster.spawn(ctx, kindWorker, fmt.Sprint("worker ", lane+1), func() describer { return &worker{} })
}

func (c *crew) hasIdle() bool { return c.busy < len(c.lanes) }

// assign gives a site to an idle worker, which has until limit to come back.
func (c *crew) assign(ctx actor.Context, index int, label string, limit time.Duration, work func(context.Context) calllog.Result) {
	free := slices.IndexFunc(c.lanes, func(l lane) bool { return l.shift == nil })
	s, self, root := &shift{Shift: Shift{Lane: free, Site: label, Began: time.Now()}, index: index}, ctx.Self(), c.system.proto.Root
	s.watchdog = time.AfterFunc(limit, func() { root.Send(self, overran{s}) })
	c.lanes[free].shift, c.busy = s, c.busy+1
	c.timeline = append(c.timeline[max(0, len(c.timeline)+1-maxTimeline):], s)
	ctx.Send(c.lanes[free].worker, visit{s, work})
}

// receive handles the crew's messages. If one ends a shift, it returns that and its result.
func (c *crew) receive(ctx actor.Context) (*shift, calllog.Result) {
	switch m := ctx.Message().(type) {
	case visited:
		return c.end(m.shift, m.result)
	case overran:
		if lane := c.lanes[m.shift.Lane]; lane.shift == m.shift {
			ctx.Stop(lane.worker)
			return c.replace(ctx, m.shift.Lane, "Site '%s' gave no answer in time.")
		}
	case *actor.Terminated:
		if lane := slices.IndexFunc(c.lanes, func(l lane) bool { return l.worker != nil && l.worker.Equal(m.Who) }); lane >= 0 {
			return c.replace(ctx, lane, "The Hub's worker for site '%s' crashed.")
		}
	case *actor.Stopping, *actor.Restarting:
		for i, lane := range c.lanes {
			c.end(lane.shift, calllog.Result{Outcome: events.Failed})
			c.lanes[i].worker = nil
		}
	}
	return nil, calllog.Result{}
}

func (c *crew) end(s *shift, result calllog.Result) (*shift, calllog.Result) {
	if s == nil || c.lanes[s.Lane].shift != s {
		return nil, result
	}
	s.watchdog.Stop()
	s.Ended, s.Outcome = time.Now(), result.Outcome
	c.lanes[s.Lane].shift, c.busy = nil, c.busy-1
	return s, result
}

func (c *crew) replace(ctx actor.Context, lane int, why string) (*shift, calllog.Result) {
	c.hire(ctx, lane)
	s := c.lanes[lane].shift
	if s == nil {
		return nil, calllog.Result{}
	}
	return c.end(s, calllog.Result{Outcome: events.Failed, Refusal: projections.Refuse(events.InternalError, why, s.Site)})
}

func (c *crew) describe(detail CrewDetail) Description {
	detail.Workers = len(c.lanes)
	for _, s := range c.timeline {
		detail.Timeline = append(detail.Timeline, s.Shift)
	}
	return Description{State: "running", Crew: &detail}
}

// A worker visits one site at a time. The visit waits on the site and the log,
// so it runs beside the actor and lives and dies with it.
type worker struct {
	ctx  context.Context
	stop context.CancelFunc
	site string // that it is at
}

func (w *worker) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		w.ctx, w.stop = context.WithCancel(context.Background())
	case *actor.Stopping:
		w.stop()
	case visit:
		w.site = m.shift.Site
		go w.visit(ctx.ActorSystem().Root, ctx.Self(), m)
	case visited:
		w.site = ""
		ctx.Send(ctx.Parent(), m)
	case crashed:
		panic(m.reason)
	}
}

func (w *worker) visit(root *actor.RootContext, self *actor.PID, v visit) {
	defer func() {
		if reason := recover(); reason != nil {
			root.Send(self, crashed{fmt.Sprintf("%v\n%s", reason, debug.Stack())})
		}
	}()
	root.Send(self, visited{v.shift, v.work(w.ctx)})
}

func (w *worker) describe() Description {
	if w.site == "" {
		return Description{State: "idle"}
	}
	return Description{State: "at " + w.site}
}
