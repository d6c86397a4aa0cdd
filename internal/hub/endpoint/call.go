package endpoint

import (
	"context"
	"slices"
	"strings"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// maxMeta bounds the _meta that goes on to a server inside a statement.
const maxMeta = 64 << 10

// A runner takes a call from its start to its logged outcome.
type runner func(context.Context, actors.Assistant) turnResult

func (e *Endpoint) callTool(r *request) (rawjson.Value, *mcpwire.Error) {
	sent := projections.Call{Caller: r.caller, Tool: r.params.Text("name")}
	if sent.Tool == "" {
		return nil, mcpwire.Errorf(mcpwire.CodeInvalidParams, "params.name must be the name of a tool")
	}
	var unreadable error
	if arguments := r.params.Get("arguments"); !rawjson.IsAbsent(arguments) {
		sent.Arguments, unreadable = rawjson.ParseObject(arguments)
	}
	assistant := actors.Assistant{Meta: onwardMeta(r.meta), Progress: r.progress()}
	if r.stateless && r.params.Text("requestState") != "" {
		result, failure := r.take(e.resume(r, sent, assistant.Progress))
		if refusal := e.withhold(r, nil); refusal != nil {
			return refusal, nil
		}
		return result, failure
	}

	call, refusal := ledger.Get2(e.Ledger, func(s *projections.State) (routedCall, *projections.Refusal) { return route(s, sent) })
	entry := e.begin(call, refusal != nil)
	entry.Span = calllog.StartSpan(r.meta, r.header)
	switch brokenText := r.refuseBrokenText(); {
	case brokenText != nil:
		refusal = brokenText
	case unreadable != nil:
		refusal = projections.Unsent(events.ValidationFailed, "The arguments must be a JSON object that names each member once.")
	case len(assistant.Meta) > maxMeta:
		refusal = projections.Unsent(events.ValidationFailed, "_meta is past the limit of 64 KiB.")
	}
	if refusal != nil {
		return e.render(call, refuse(entry, refusal)), nil
	}

	run := func(ctx context.Context, assistant actors.Assistant) turnResult {
		result := e.run(ctx, entry, call, assistant)
		turn := turnResult{Result: e.render(call, result)}
		if result.Refusal == nil {
			turn.Answered = entry.Call
		}
		return turn
	}
	switch {
	case r.stateless && r.forms:
		return r.take(e.converse(r, sent, entry.ID, assistant, run))
	case r.stateless:
		return r.take(run(r.ctx, assistant))
	case r.forms:
		return r.take(e.runWithQuestions(r, call, entry.ID, assistant, run))
	}
	ctx, done := e.callContext(r)
	defer done()
	return r.take(run(ctx, assistant))
}

// refuseBrokenText keeps from every site what could crash a server that reads it.
func (r *request) refuseBrokenText() *projections.Refusal {
	for _, part := range []string{"arguments", "_meta"} {
		if err := rawjson.CheckUnicode(r.params.Get(part)); err != nil {
			return projections.Unsent(events.ValidationFailed, "The request's %s must be Unicode text, but %v.", part, err)
		}
	}
	return nil
}

// take hands on a turn. A question is written here, so that nothing marks it complete.
func (r *request) take(turn turnResult) (rawjson.Value, *mcpwire.Error) {
	if turn.Asks {
		_ = r.out.finish(turn.Result) // A question that does not arrive ends its call at the Request Timeout.
	}
	r.answered = turn.Answered
	return turn.Result, turn.Failure
}

// run is one call from start to logged outcome.
func (e *Endpoint) run(ctx context.Context, entry *calllog.Entry, routed routedCall, assistant actors.Assistant) calllog.Result {
	call := routed.Call
	var target projections.Target
	var refusal *projections.Refusal
	var perMinute int
	e.Ledger.View(func(s *projections.State) {
		perMinute, entry.Request.DirectoryRevision = s.Settings.CallsPerMinute, s.Revision(events.Directory)
		if role := s.RoleOf(call.Caller.Person.ID); role != nil {
			entry.Request.Role = role.Name
		}
		if routed.own == nil {
			target, refusal = s.TargetOf(call)
			entry.Site, entry.Request.Tag = s.SiteRef(call.Arguments.Text("site")), projections.Clip(target.Tag)
		}
	})
	switch {
	case !e.pace.allow(call.Caller.Person.ID, perMinute):
		return refuse(entry, projections.Unsent(events.OperationRefused, "You are past the Hub's limit of %d calls a minute (callsPerMinute); wait a little.", perMinute))
	case refusal != nil:
		return refuse(entry, refusal)
	case routed.own != nil:
		return finish(entry, routed.own.run(ownCall{e, ctx, entry, call, assistant}))
	case target.Tag != "":
		return finish(entry, e.callTag(ctx, entry, call, target, assistant))
	}
	return e.Actors.Call(ctx, entry, call, target.Label, assistant)
}

func (e *Endpoint) callTag(ctx context.Context, entry *calllog.Entry, call projections.Call, target projections.Target, assistant actors.Assistant) calllog.Result {
	listing := newListing(e.Keys, call.Caller.Person.ID, call.Tool, projections.Key(target.Tag))
	from, ok := listing.from(strings.TrimSpace(target.Cursor))
	if !ok {
		return calllog.Refused(projections.Unsent(events.ValidationFailed, "siteCursor is not a nextSiteCursor that this tool gave you for this tag; leave it out to start from the first site."))
	}
	plan, refusal := ledger.Get2(e.Ledger, func(s *projections.State) (projections.TagPlan, *projections.Refusal) {
		return s.PlanTag(call.Caller, target.Tag, from, time.Now())
	})
	if refusal != nil {
		return calllog.Refused(refusal)
	}
	entry.Request.Tag = plan.Tag
	results, refusal := e.Actors.CallTag(ctx, entry, call, plan, assistant)
	answer := tagAnswer{plan: plan, results: results, cursor: listing.cursor}
	entry.Finished.Counts, entry.Finished.FailedSites = answer.counts(), answer.failedSites()
	if refusal != nil {
		return calllog.Refused(refusal)
	}
	return calllog.Result{Outcome: events.Done, Answer: answer.result()}
}

func finish(entry *calllog.Entry, result calllog.Result) calllog.Result {
	result, _ = entry.Finish(result)
	return result
}

func refuse(entry *calllog.Entry, refusal *projections.Refusal) calllog.Result {
	return finish(entry, calllog.Refused(refusal))
}

// onwardMeta is the _meta for the site's server: not what describes this hop,
// and nothing that could pass for Sitehub's own, however its case is folded.
func onwardMeta(meta rawjson.Object) rawjson.Value {
	meta = slices.DeleteFunc(slices.Clone(meta), func(m rawjson.Member) bool {
		name := strings.ToLower(strings.ToUpper(m.Name))
		return strings.HasPrefix(name, "sitehub/") || strings.HasPrefix(name, mcpwire.MetaPrefix) || strings.EqualFold(name, mcpwire.MetaProgress)
	})
	if len(meta) == 0 {
		return nil
	}
	return meta.JSON()
}

// progress returns the way to pass on progress, if the assistant asked for it.
func (r *request) progress() func(rawjson.Object) {
	token := r.meta.Get(mcpwire.MetaProgress)
	if rawjson.IsAbsent(token) {
		return nil
	}
	return func(params rawjson.Object) {
		_ = r.out.send(&mcpwire.Message{Method: mcpwire.MethodProgress, Params: params.With(mcpwire.MetaProgress, token).JSON()}) // it is only a notice
	}
}
