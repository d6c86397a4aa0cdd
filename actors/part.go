package actors

import (
	"context"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// CallTag runs a tool at the sites of a plan, until they, the time or the Read
// Cap run out. It returns the results of the sites reached, which are the first
// of the plan's, and a refusal if it was cancelled or the caller's token has stopped working.
func (cs *Calls) CallTag(
	ctx context.Context, entry *calllog.Entry, call projections.Call, plan projections.TagPlan, assistant Assistant,
) ([]SiteResult, *projections.Refusal) {
	ctx, done := cs.cancellable(ctx, entry.Call)
	defer done()
	barred := func(state *projections.State) *projections.Refusal { return state.Barred(call.Caller, time.Now()) }
	go func() {
		if cs.awaitRefusal(ctx, barred) != nil {
			done()
		}
	}()

	results := cs.superviseTag(ctx, entry.Call, plan, assistant, cs.siteCaller(entry, call, assistant))

	if refusal := cs.judgeAfresh(barred); refusal != nil {
		refusal = refusal.Stopping("tag '" + plan.Tag + "'")
		refusal.MayHaveRun = true
		return results, refusal
	}
	cs.withholdRevoked(call.Caller, results)
	cancelled := cancellation(ctx, plan, results)
	entry.Finished.Cancelled = cancelled != nil
	return results, cancelled
}

// withholdRevoked drops the answers of sites whose grant went while later sites ran.
func (cs *Calls) withholdRevoked(caller projections.Caller, results []SiteResult) {
	cs.config.Ledger.View(func(state *projections.State) {
		for i := range results {
			result := &results[i]
			if result.Outcome != events.NotPermitted && state.Revoked(caller, result.ID, time.Now()) != nil {
				result.Result = calllog.Result{CallID: result.CallID, Outcome: events.NotPermitted}
			}
		}
	})
}

// siteCaller returns the way to run one site's part of a tag call or job.
func (cs *Calls) siteCaller(whole *calllog.Entry, call projections.Call, assistant Assistant) siteCaller {
	parent := *whole // an abandoned worker may outlive the caller's use of it
	return func(ctx context.Context, site projections.TagSite, notAfter time.Time) calllog.Result {
		c := &siteCall{
			calls:     cs,
			request:   projections.Request{Call: call, Site: site.Label, AmongMany: true},
			entry:     parent.Part(),
			assistant: Assistant{Meta: assistant.Meta},
			notAfter:  notAfter,
		}
		c.entry.Site = events.Ref{ID: site.ID, Name: site.Label}
		// The state is fresh enough without a query: the request's start refreshed it, and so has each answer since.
		if ledger.Get(cs.config.Ledger, c.revoked) != nil {
			return c.finish(calllog.Result{Outcome: events.NotPermitted})
		}
		return c.finish(c.run(ctx))
	}
}

// A judge is a pure question about access.
type judge func(*projections.State) *projections.Refusal

// judgeAfresh asks once the state has every change that any node has completed.
func (cs *Calls) judgeAfresh(ask judge) *projections.Refusal {
	_ = cs.config.Ledger.Refresh() // while the log is down no outcome can be logged, so no answer is given anyway
	return ledger.Get(cs.config.Ledger, ask)
}

// reviewInterval is how soon a call under way notices that its caller has lost access.
// It goes by the clock, since no event announces that a token has expired.
const reviewInterval = 250 * time.Millisecond

// awaitRefusal returns the first refusal that ask gives, or nil once ctx ends.
func (cs *Calls) awaitRefusal(ctx context.Context, ask judge) *projections.Refusal {
	reviews := time.Tick(reviewInterval)
	for {
		select {
		case <-reviews:
			if refusal := ledger.Get(cs.config.Ledger, ask); refusal != nil {
				return refusal
			}
		case <-ctx.Done():
			return nil
		}
	}
}
