package actors

import (
	"context"
	"errors"
	"strings"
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
)

// causeStopped marks a site that was in flight when its tag call ended.
const causeStopped projections.Cause = "stopped"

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

// cancellation returns the refusal of a tag call that ctx cut short, or nil if every site had ended by then.
// It is no partial answer, whose cursor would ask the assistant to go on with what somebody has stopped.
func cancellation(ctx context.Context, plan projections.TagPlan, results []SiteResult) *projections.Refusal {
	var inFlight []string
	for _, result := range results {
		if result.Refusal != nil && result.Refusal.Cause == causeStopped {
			inFlight = append(inFlight, result.Label)
		}
	}
	if ctx.Err() == nil || len(inFlight) == 0 {
		return nil
	}
	by := ""
	if errors.Is(context.Cause(ctx), errCancelledByOperator) {
		by = " by an operator at the Hub"
	}
	const message = "The call to tag '%s' was cancelled%s. Of its %d sites, %d had ended and %d were not reached; in flight: %s. " +
		"Do not repeat it unless the person asks."
	ended := len(results) - len(inFlight)
	notReached := len(plan.Sites) - len(results)
	refusal := projections.Refuse(events.OperationRefused, message, plan.Tag, by, len(plan.Sites), ended, notReached, strings.Join(inFlight, ", "))
	refusal.MayHaveRun = true
	return refusal
}

// A siteCaller runs the tool at one site, to be answered by notAfter.
type siteCaller func(ctx context.Context, site projections.TagSite, notAfter time.Time) calllog.Result

func (cs *Calls) superviseTag(ctx context.Context, call events.Call, plan projections.TagPlan, assistant Assistant, callSite siteCaller) []SiteResult {
	// The supervisor writes to these, and never waits for them to be read.
	progress := make(chan int, 1)
	done := make(chan []SiteResult, 1)
	supervisor := &tagSupervisor{
		id: call.ID, plan: plan, callSite: callSite, workers: workerPool{host: cs.host}, progress: progress, done: done,
		deadline: time.Now().Add(seconds(plan.Settings.RequestTimeoutSeconds)),
	}
	who := identity{kind: kindTag, name: call.Tool + " across " + plan.Tag, call: call}
	pid := cs.registry.spawn(cs.proto.Root, who, func() describer { return supervisor }, stopOnFailure)
	cancelled := ctx.Done()
	for {
		select {
		case results := <-done:
			return results
		case finished := <-progress:
			assistant.count(finished, len(plan.Sites))
		case <-cancelled:
			cs.proto.Root.Stop(pid)
			cancelled = nil
		}
	}
}

// tagSupervisor owns the order, the deadline and the Read Cap of one tag call.
type tagSupervisor struct {
	id       string
	plan     projections.TagPlan
	callSite siteCaller
	deadline time.Time
	workers  workerPool
	progress chan<- int
	done     chan<- []SiteResult

	restarted bool
	results   []SiteResult // of the sites started, in order
	finished  int
	gathered  int // bytes
}

func (t *tagSupervisor) Receive(ctx actor.Context) {
	if site, result, ended := t.workers.receive(ctx); ended {
		t.gather(site, result)
		t.dispatch(ctx)
	}
	switch ctx.Message().(type) {
	case *actor.Started:
		if t.restarted {
			ctx.Stop(ctx.Self()) // its workers are gone, so it answers with what there is
			return
		}
		t.workers.start(ctx, TagWorkers)
		t.dispatch(ctx)
	case *actor.Restarting:
		t.restarted = true
	case *actor.Stopped:
		t.done <- t.results
	}
}

func (t *tagSupervisor) gather(site int, result calllog.Result) {
	t.results[site].Result = result
	t.gathered += t.results[site].Size()
	t.finished++
	select {
	case t.progress <- t.finished:
	default:
	}
}

// dispatch starts what may start, and stops the supervisor when nothing is left running.
func (t *tagSupervisor) dispatch(ctx actor.Context) {
	for t.workers.hasIdle() && t.mayStartAnother() {
		index := len(t.results)
		site := t.plan.Sites[index]
		stopped := projections.Refuse(events.OperationRefused, "The call was stopped before site '%s' answered.", site.Label)
		stopped.Cause = causeStopped
		t.results = append(t.results, SiteResult{site, calllog.Result{Outcome: events.Failed, Refusal: stopped}})

		allowed := min(seconds(t.plan.Settings.SiteAnswerSeconds), time.Until(t.deadline))
		t.workers.assign(ctx, index, site.Label, allowed, func(ctx context.Context) calllog.Result {
			return t.callSite(ctx, site, t.deadline)
		})
	}
	if t.workers.busy == 0 {
		ctx.Stop(ctx.Self())
	}
}

func (t *tagSupervisor) describe() Description {
	detail := WorkersDetail{
		Call: t.id, Queued: len(t.plan.Sites) - len(t.results), Finished: t.finished,
		Bytes: t.gathered, ReadCap: t.plan.Settings.ReadCapBytes, Deadline: t.deadline,
	}
	return Description{State: "running", Crew: t.workers.describe(detail)}
}

func (t *tagSupervisor) mayStartAnother() bool {
	started := len(t.results)
	if started == len(t.plan.Sites) {
		return false
	}
	return started < TagWorkers || time.Until(t.deadline) > startMargin && t.gathered < t.plan.Settings.ReadCapBytes
}
