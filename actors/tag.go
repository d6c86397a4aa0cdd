package actors

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/projections"
)

const (
	// TagWorkers is how many sites a tag call runs at once, and how many it always runs.
	TagWorkers = 4
	// startMargin before the Request Timeout, no further site starts.
	startMargin = 5 * time.Second
	// watchdogMargin leaves a worker time to log a silent site before it counts as stuck.
	watchdogMargin = 2 * time.Second
)

// SiteResult is what a tag call came to at one site.
type SiteResult struct {
	projections.TagSite
	calllog.Result
}

// Size is about what the site adds to the answer, as the Read Cap counts it.
func (r *SiteResult) Size() int {
	size := len(`{"site":"","displayName":"","outcome":"","result":},`) + len(r.Label) + len(r.DisplayName) + len(r.Outcome) + len(r.Answer)
	if r.Refusal != nil {
		size += len(r.Refusal.Message) + len(r.Refusal.Detail)
	}
	return size
}

// A visitor runs the tool at one site, to be answered by notAfter.
type visitor func(ctx context.Context, site projections.TagSite, notAfter time.Time) calllog.Result

func (s *System) superviseTag(ctx context.Context, call events.Call, plan projections.TagPlan, assistant Assistant, visit visitor) []SiteResult {
	// The supervisor writes to these, and never waits for them to be read.
	progress, done := make(chan int, 1), make(chan []SiteResult, 1)
	supervisor := &tagSupervisor{
		id: call.ID, plan: plan, visit: visit, crew: crew{system: s}, progress: progress, done: done,
		deadline: time.Now().Add(seconds(plan.Settings.RequestTimeoutSeconds)),
	}
	pid := s.roster.spawn(s.proto.Root, kindTag, call.Tool+" across "+plan.Tag, func() describer { return supervisor }, stopOnFailure)
	for cancelled := ctx.Done(); ; {
		select {
		case results := <-done:
			return results
		case finished := <-progress:
			assistant.count(finished, len(plan.Sites))
		case <-cancelled:
			s.proto.Root.Stop(pid)
			cancelled = nil
		}
	}
}

// tagSupervisor owns the order, the deadline and the Read Cap of one tag call.
type tagSupervisor struct {
	id       string
	plan     projections.TagPlan
	visit    visitor
	deadline time.Time
	crew     crew
	progress chan<- int
	done     chan<- []SiteResult

	results  []SiteResult // of the sites started, in order
	finished int
	gathered int // bytes
}

func (t *tagSupervisor) Receive(ctx actor.Context) {
	if shift, result := t.crew.receive(ctx); shift != nil {
		t.results[shift.index].Result = result
		t.gathered += t.results[shift.index].Size()
		t.finished++
		select {
		case t.progress <- t.finished:
		default:
		}
		t.dispatch(ctx)
	}
	switch ctx.Message().(type) {
	case *actor.Started:
		if t.crew.lanes == nil {
			t.crew.start(ctx, TagWorkers)
			t.dispatch(ctx)
		} else {
			ctx.Stop(ctx.Self()) // restarted: its workers are gone, so answer with what there is
		}
	case *actor.Stopped:
		t.done <- t.results
	}
}

// dispatch starts what may start, and stops the supervisor when nothing is left running.
func (t *tagSupervisor) dispatch(ctx actor.Context) {
	for t.crew.hasIdle() && t.mayStartAnother() {
		index := len(t.results)
		site := t.plan.Sites[index]
		stopped := projections.Refuse(events.OperationRefused, "The call was stopped before site '%s' answered.", site.Label)
		t.results = append(t.results, SiteResult{site, calllog.Result{Outcome: events.Failed, Refusal: stopped}})

		allowed := min(seconds(t.plan.Settings.SiteAnswerSeconds), time.Until(t.deadline))
		t.crew.assign(ctx, index, site.Label, allowed+silenceGrace+watchdogMargin, func(ctx context.Context) calllog.Result {
			return t.visit(ctx, site, t.deadline)
		})
	}
	if t.crew.busy == 0 {
		ctx.Stop(ctx.Self())
	}
}

func (t *tagSupervisor) describe() Description {
	return t.crew.describe(CrewDetail{
		Call: t.id, Queued: len(t.plan.Sites) - len(t.results), Finished: t.finished,
		Bytes: t.gathered, ReadCap: t.plan.Settings.ReadCapBytes, Deadline: t.deadline,
	})
}

func (t *tagSupervisor) mayStartAnother() bool {
	started := len(t.results)
	if started == len(t.plan.Sites) {
		return false
	}
	return started < TagWorkers || time.Until(t.deadline) > startMargin && t.gathered < t.plan.Settings.ReadCapBytes
}
