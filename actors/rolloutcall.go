package actors

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/schedule"
	"sitehub/internal/hub/stages"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// lookAgain is the pace at which a worker looks for a receipt, or tries a check at a site that is away.
const lookAgain = 500 * time.Millisecond

// longestTask is the time for a write, its doubt and its check, if each call is allowed so long.
func longestTask(allowed time.Duration) time.Duration {
	return 2*(allowed+silenceGrace+schedule.ReturnGrace) + time.Minute
}

// A finding is what a rollout's task has come to.
type finding struct {
	events.RolloutResult
	answer *calllog.Result // the write's or, if it failed, the check's; nil if there is none to keep
}

// shown is the finding as Actors colours it.
func (f finding) shown() events.Outcome {
	switch {
	case f.Fate == events.FateUnknown:
		return events.Failed
	case f.Failed():
		return events.ToolError
	case f.Fate == events.FateRan:
		return events.Done
	}
	return events.Refused
}

// lostWith is the finding of a task that has cost two workers.
func lostWith(task stages.Task) finding {
	result := task.Site.RolloutResult
	result.Reason = "the Hub's worker failed"
	if task.Kind == stages.Recheck {
		result.Recheck = true
		result.Check = events.CheckFailed
	} else {
		result.Fate = events.FateUnknown
	}
	return finding{RolloutResult: result}
}

// A rolloutSender does a rollout's tasks. Workers share it, and nothing in it changes.
type rolloutSender struct {
	calls     *Calls
	write     projections.Call
	entry     calllog.Entry // of the rollout as a whole
	assistant Assistant
	approved  *projections.Approved // nil unless a second person has approved the plan

	callCheck siteCaller // nil if there is no check
	expect    *expr.Program
	// unfit is why a check that the plan has cannot be made.
	unfit error
}

func newRolloutSender(calls *Calls, rollout *projections.Rollout, inputs jobstore.RolloutInputs) *rolloutSender {
	plan := rollout.Plan
	arguments, _ := rawjson.ParseObject(inputs.Arguments) // the plan has checked them
	s := &rolloutSender{calls: calls, assistant: Assistant{Meta: inputs.Meta}}
	if rollout.Approval != nil {
		s.approved = &projections.Approved{Approval: *rollout.Approval, Definitions: inputs.Approved}
	}
	s.write = projections.Call{Caller: rollout.Caller(), Tool: rollout.Tool, Arguments: arguments, TimeoutSeconds: plan.Request.TimeoutSeconds}
	s.entry = *calls.config.Calls.Begin(s.write)
	s.entry.Call = rollout.Call
	s.entry.Request = plan.Request
	if plan.Check == nil {
		return s
	}

	check := s.write
	check.Tool = plan.Check.Tool
	var unreadable, invalid error
	check.Arguments, unreadable = rawjson.ParseObject(inputs.CheckArguments)
	s.expect, invalid = expr.Answers.Condition(plan.Check.Expect)
	s.unfit = errors.Join(unreadable, invalid)
	entry := calls.config.Calls.Begin(check)
	entry.ID = rollout.ID
	s.callCheck = calls.siteCaller(entry, check, s.assistant)
	return s
}

func (s *rolloutSender) do(ctx context.Context, task stages.Task, allowed time.Duration) finding {
	site := task.Site
	var found finding
	switch task.Kind {
	case stages.Write:
		found = s.send(ctx, site, allowed)
	case stages.Settle:
		found = s.settle(ctx, site, allowed)
	case stages.Recheck:
		found = finding{RolloutResult: site.RolloutResult}
		found.Recheck = true
	}
	found.Site = site.Site
	found.Call = site.Call
	if s.callCheck != nil && found.Fate == events.FateRan && found.Outcome == events.Done {
		s.check(ctx, site, allowed, &found)
	}
	return found
}

// send makes the call whose id the log has. It is the only place where a rollout's tool is sent.
func (s *rolloutSender) send(ctx context.Context, site projections.RolloutSite, allowed time.Duration) finding {
	call := s.write
	call.Rollout = &projections.InRollout{ID: s.entry.ID, ConfirmedBy: call.Caller.Person, Definition: site.Definition}
	call.Approved = s.approved
	c := &siteCall{
		calls: s.calls, request: projections.Request{Call: call, Site: site.Label, AmongMany: true},
		entry: s.entry.Part(), assistant: s.assistant,
	}
	c.entry.ID = site.Call
	c.entry.Site = events.Ref{ID: site.ID, Name: site.Label}
	// This goes by the site's id, so another that has taken its label is not called.
	var result calllog.Result
	if revoked := s.calls.judgeAfresh(c.revoked); revoked != nil {
		result = c.finish(c.refused(revoked))
	} else {
		result = c.finish(c.run(ctx))
	}

	refusal := result.Refusal
	switch {
	case result.Outcome == events.Done || result.Outcome == events.ToolError:
		found := ran(result.Outcome)
		found.answer = &result
		return found
	case refusal == nil:
		return finding{RolloutResult: events.RolloutResult{Fate: events.FateSkipped, Reason: "the person's access there has ended"}}
	}
	found := notRun(refusal, site.Label)
	if refusal.MayHaveRun || c.entry.Finished.Fate == string(statement.Ran) {
		// A site that has lost its tunnel may go on with the write, so the doubt lasts for the call's own time too.
		found = s.settle(ctx, site, max(time.Until(c.sentAt.Add(allowed)), 0))
	}
	if found.Failed() {
		found.Reason = refusal.ReasonAt(site.Label)
	}
	if refusal.Detail != "" && !found.Again {
		found.answer = new(calllog.Refused(&projections.Refusal{Detail: refusal.Detail}))
	}
	return found
}

func ran(outcome events.Outcome) finding {
	result := events.RolloutResult{Fate: events.FateRan, Outcome: cmp.Or(outcome, events.Failed)}
	if outcome != events.Done {
		result.Reason = "the tool did not succeed"
	}
	return finding{RolloutResult: result}
}

// passing are the causes of a refusal that says nothing lasting about the site.
// It had the tool when the plan was made, so if it lacks it now, its server may only be starting.
var passing = []projections.Cause{
	"", projections.CauseNotConnected, projections.CauseNoReport, projections.CauseNoTool, projections.CausePaused,
	projections.CauseLockdown, projections.CauseUnknownEvent, projections.CauseToken, projections.CausePersonDisabled,
}

// notRun is the finding of a call that certainly did not run.
func notRun(refusal *projections.Refusal, label string) finding {
	result := events.RolloutResult{Fate: events.FateDidNotRun, Outcome: events.Refused, Reason: refusal.ReasonAt(label)}
	switch {
	case slices.Contains(passing, refusal.Cause):
		result.Again = true
	case refusal.Cause != projections.CauseSiteRefused:
		result.Fate = events.FateSkipped
		result.Outcome = ""
	}
	return finding{RolloutResult: result}
}

// settle waits for a call's stream to tell its fate. The call may still have some time to run.
func (s *rolloutSender) settle(ctx context.Context, site projections.RolloutSite, mayRunFor time.Duration) finding {
	ctx, cancel := context.WithTimeout(ctx, mayRunFor+schedule.ReturnGrace)
	defer cancel()
	for {
		story, err := s.calls.config.Ledger.Story(ctx, site.Call)
		if err == nil && story.Revision == 0 && s.bar(site) == nil {
			continue
		}
		if found, known := s.fateOf(story); err == nil && known {
			return found
		}
		if !pause(ctx, lookAgain) {
			return finding{RolloutResult: events.RolloutResult{Fate: events.FateUnknown, Reason: "no receipt came in time"}}
		}
	}
}

// bar closes the stream of a call that was never started. A node that still means to send
// the call must first begin that stream, so after this it is certain that the call did not run.
func (s *rolloutSender) bar(site projections.RolloutSite) error {
	call := events.Call{ID: site.Call, Parent: s.entry.ID, Person: s.entry.Person, Tool: s.entry.Tool}
	call.Site = events.Ref{ID: site.ID, Name: site.Label}
	finished := events.CallFinished{
		Call: call, Request: s.entry.Request, Outcome: events.Refused, Code: events.OperationRefused,
		Reason: "The rollout was interrupted before this call." + projections.NothingSent,
	}
	config := s.calls.config
	return config.Ledger.Log.Append(events.CallStream(site.Call), events.NoStream, events.Encode(events.ByHub(config.Run), finished))
}

func (s *rolloutSender) fateOf(story projections.Story) (_ finding, known bool) {
	fate, outcome := story.Fate()
	lostRead := story.Request().Class == string(statement.Read) && story.Finished != nil && story.Finished.MayHaveRun
	switch {
	case lostRead, fate == string(statement.Unknown): // sites keep no receipt of a read
		return finding{RolloutResult: events.RolloutResult{Fate: events.FateUnknown, Reason: "the site cannot tell whether it ran"}}, true
	case fate == string(statement.DidNotRun):
		lost := events.RolloutResult{Fate: events.FateDidNotRun, Outcome: events.Refused, Reason: "the call was lost on its way", Again: true}
		return finding{RolloutResult: lost}, true
	case fate != string(statement.Ran):
		return finding{}, false
	}
	if outcome == "" && story.Finished != nil { // the answer could not be used, but its receipt says how the tool ended
		if receipt, ok := s.calls.doubts.checkReceipt(story.Call.Site, story.Finished.Receipt); ok {
			outcome = events.Outcome(receipt.Outcome)
		}
	}
	return ran(outcome), true
}

// check reads the site, and adds to a finding whether the answer is as expected.
func (s *rolloutSender) check(ctx context.Context, site projections.RolloutSite, allowed time.Duration, found *finding) {
	found.Check = events.CheckFailed
	if s.unfit != nil {
		found.Reason = "the Hub cannot read the check"
		return
	}
	result := s.read(ctx, site, allowed)
	switch {
	case result.Refusal != nil:
		found.Reason = "the check could not be made: " + result.Refusal.ReasonAt(site.Label)
	case result.Answer == nil:
		found.Reason = "the check could not be made: the person's access there has ended"
	default:
		found.Reason = s.judge(ctx, site, result)
	}
	if found.Reason == "" {
		found.Check = events.CheckPassed
	} else if result.Answer != nil {
		found.answer = &result
	}
}

// read calls the check's tool. It bears with a site that is away for a while, since the write may have restarted it.
func (s *rolloutSender) read(ctx context.Context, site projections.RolloutSite, allowed time.Duration) calllog.Result {
	giveUp := time.Now().Add(schedule.ReturnGrace)
	for wait := lookAgain; ; wait *= 2 {
		result := s.callCheck(ctx, projections.TagSite{ID: site.ID, Label: site.Label}, time.Now().Add(allowed))
		isPassing := result.Refusal != nil && slices.Contains(passing, result.Refusal.Cause)
		if !isPassing || !time.Now().Before(giveUp) || !pause(ctx, min(wait, time.Until(giveUp))) {
			return result
		}
	}
}

// judge returns why a check's answer is not as expected, or "". That goes into the log, so it quotes nothing of the answer.
func (s *rolloutSender) judge(ctx context.Context, site projections.RolloutSite, result calllog.Result) string {
	input := expr.Input{Answer: &expr.Answer{Outcome: string(result.Outcome), Result: result.Answer}, Site: &expr.Site{Label: site.Label}}
	if s.expect.Uses("site") {
		for _, seen := range ledger.Get(s.calls.config.Ledger, func(state *projections.State) []expr.Site {
			selector := projections.Selector{Scope: state.ScopeOf(s.entry.Person.ID), Labels: projections.Only(site.Label)}
			return state.ExprSites(selector, time.Now(), s.expect)
		}) {
			input.Site = &seen
		}
	}
	ctx, cancel := expr.WithLimit(ctx)
	defer cancel()
	holds, err := s.expect.Holds(ctx, &input)
	switch {
	case result.Outcome != events.Done && !s.expect.Uses("outcome"): // or an error's text would pass !text.contains("old")
		return "the check's tool answered with an error"
	case err != nil:
		return "check.expect has no value for the check's answer"
	case !holds:
		return "the check's answer is not as expected"
	}
	return ""
}

// pause reports whether a time has passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
