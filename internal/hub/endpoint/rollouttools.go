package endpoint

import (
	"context"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

const amountType = `"anyOf":[{"type":"integer"},{"type":"string"}]`

func init() {
	own("start_rollout", ownTool{
		title: "Start a rollout",
		description: "Changes many sites on one confirmation by the person. Runs a site tool at most once at each site that meets all of " +
			"tag, where, sites and sitesFrom (as in start_job; give at least one), in stages, and halts when failures pass the limit: " +
			`{"tool":"set_mode","arguments":{"mode":"eco"},"tag":"All sites","check":{"tool":"get_mode","expect":"data.mode == 'eco'"}}. ` +
			"Then call get_job with waitSeconds. Its expressions also see fate (ran, did not run, skipped, unknown, pending), " +
			"stage and check (passed, failed). A retry or an undo is another rollout with sitesFrom.",
		properties: `{"tool":{"type":"string"},"arguments":{"type":"object","description":"The tool's own, without site. The same for every site."},
			"tag":{"type":"string"},"where":{"type":"string"},"sites":{"type":"array","items":{"type":"string"}},
			"sitesFrom":{"type":"object","properties":{"jobId":{"type":"string"},"filter":{"type":"string"}},"required":["jobId"]},
			"stages":{"type":"array","items":{` + amountType + `},"description":"Running totals of sites: [1,\"10%\",\"100%\"] by default."},
			"maxFailures":{` + amountType + `,"description":"A count, or a percentage such as \"5%\": 0 by default."},
			"check":{"type":"object","properties":{"tool":{"type":"string"},"arguments":{"type":"object"},"expect":{"type":"string"}},
				"required":["tool","expect"],
				"description":"A read at each site after its write. expect is CEL over its answer (data, text), as a get_job filter; false is a failure."},
			"soakSeconds":{"type":"integer","minimum":0,"maximum":86400,"description":"Wait after each stage, then check its sites again."},
			"pauseAfterStage":{"type":"integer","minimum":1,"description":"Pause after this stage (1 is the first) until resume_rollout."},
			"waitForSitesSeconds":{"type":"integer","minimum":0,"maximum":604800,
				"description":"Wait this long for offline sites, which are otherwise skipped."},
			"concurrency":{"type":"integer","minimum":1,"maximum":256,"description":"Sites at a time: 16 by default."},
			"timeoutSeconds":{"type":"integer","minimum":1,"maximum":3600,"description":"For each site."},
			"dryRun":{"type":"boolean","description":"Gives only the plan, with the sites that would be skipped and why."}}`,
		required: []string{"tool"},
		writes:   true,
	}, startRollout)
	own("resume_rollout", ownTool{
		title:       "Resume a rollout",
		description: "Goes on with a paused or halted rollout, at the sites not yet called. The person confirms, unless the plan paused it.",
		properties: `{"jobId":{"type":"string"},
			"maxFailures":{` + amountType + `,"description":"The new limit, counting the failures so far. By default the next one halts it."}}`,
		required: []string{"jobId"},
		writes:   true,
	}, resumeRollout)
}

type rolloutArguments struct {
	Tool      string        `json:"tool"`
	Arguments rawjson.Value `json:"arguments"`
	selection.Selection
	rollouts.Limits
	TimeoutSeconds *int `json:"timeoutSeconds"`
	Check          *struct {
		Tool      string        `json:"tool"`
		Arguments rawjson.Value `json:"arguments"`
		Expect    string        `json:"expect"`
	} `json:"check"`
	DryRun bool `json:"dryRun"`
}

type rolloutAnswer struct {
	JobID string             `json:"jobId,omitzero"`
	State events.JobState    `json:"state,omitzero"`
	Total int                `json:"total"`
	Note  string             `json:"note"`
	URL   string             `json:"url,omitzero"` // of its page in the console
	Plan  rollouts.ShownPlan `json:"plan"`
}

func (c ownCall) requester() rollouts.Requester { return rollouts.Requester{Cause: c.Caller.Cause()} }

func (c ownCall) answerOfRollout(r *projections.Rollout, notes ...string) rolloutAnswer {
	return rolloutAnswer{
		JobID: r.ID, State: r.State(), Total: r.Plan.Total, Plan: rollouts.Show(r),
		Note: sentences(append(notes, c.noteOf(r))...), URL: c.hubURL() + projections.RolloutPath(r.ID),
	}
}

func startRollout(c ownCall, arguments rolloutArguments) (rolloutAnswer, *projections.Refusal) {
	request, refusal := c.rolloutRequest(arguments)
	if refusal != nil {
		return rolloutAnswer{}, refusal
	}
	plan, refusal := c.Rollouts.Plan(c.ctx, request)
	if refusal != nil {
		return rolloutAnswer{}, refusal
	}
	if arguments.DryRun {
		note := sentences(append(plan.Notes, "This is only the plan: nothing was sent, and nothing is kept.")...)
		if role := plan.Approvers(); role != "" {
			note += " To start, it needs the approval of someone else, of the role '" + role + "'."
		}
		return rolloutAnswer{Total: plan.Plan.Total, Note: note, Plan: rollouts.Show(plan.Rollout)}, nil
	}
	rollout, refusal := c.Rollouts.Start(plan)
	if refusal == nil {
		rollout, refusal = c.askToConfirm(rollout, plan.Notes...)
	}
	if refusal != nil {
		return rolloutAnswer{}, refusal
	}
	return c.answerOfRollout(rollout, plan.Notes...), nil
}

func (c ownCall) rolloutRequest(arguments rolloutArguments) (request rollouts.Request, refusal *projections.Refusal) {
	request = rollouts.Request{ID: c.entry.ID, Meta: c.assistant.Meta, Sites: arguments.Selection, Limits: arguments.Limits}
	request.Call, refusal = c.callOfMany(arguments.Tool, arguments.Arguments, arguments.TimeoutSeconds)
	if refusal != nil || arguments.Check == nil {
		return request, refusal
	}
	if arguments.Check.Tool == "" {
		return request, projections.Unsent(events.ValidationFailed, "check.tool is required: a tool that reads, and takes tag.")
	}
	check, refusal := c.callOfMany(arguments.Check.Tool, arguments.Check.Arguments, arguments.TimeoutSeconds)
	if refusal != nil {
		refusal.Message = "check: " + refusal.Message
	}
	request.Check = &check
	request.Expect = arguments.Check.Expect
	return request, refusal
}

type resumeArguments struct {
	JobID       string          `json:"jobId"`
	MaxFailures rollouts.Amount `json:"maxFailures"`
}

func resumeRollout(c ownCall, arguments resumeArguments) (rolloutAnswer, *projections.Refusal) {
	if rawjson.IsAbsent(arguments.MaxFailures) {
		arguments.MaxFailures = nil
	}
	rollout, refusal := c.Rollouts.Resume(c.requester(), arguments.JobID, arguments.MaxFailures)
	if refusal != nil {
		return rolloutAnswer{}, refusal
	}
	rest := rollouts.ShowRest(rollout) // as the person is asked, before any more sites are called
	rollout, refusal = c.askToConfirm(rollout)
	if refusal != nil {
		return rolloutAnswer{}, refusal
	}
	answer := c.answerOfRollout(rollout)
	answer.Plan = rest
	return answer, nil
}

const confirmSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Go ahead"}},"required":["confirm"]}`

// askToConfirm puts a rollout's Question to the person, if their assistant can show a form. If it cannot, the rollout goes on waiting.
func (c ownCall) askToConfirm(rollout *projections.Rollout, notes ...string) (*projections.Rollout, *projections.Refusal) {
	if rollout.Question == nil || c.assistant.Ask == nil {
		return rollout, nil
	}
	wait := time.Duration(ledger.Get(c.Ledger, func(s *projections.State) int { return s.Settings.RequestTimeoutSeconds })) * time.Second
	if !c.assistant.ReplyBy.IsZero() {
		wait = min(wait, time.Until(c.assistant.ReplyBy))
	}
	ctx, stop := context.WithTimeout(c.ctx, wait)
	defer stop()
	message := rollouts.Question(c.Rollouts.ToConfirm(c.ctx, rollout), c.hubURL(), c.Rollouts.LastFailure(c.ctx, rollout), notes...)
	reply, err := c.assistant.Ask(ctx, rawjson.Object{
		{Name: "message", Value: rawjson.String(message)},
		{Name: "requestedSchema", Value: rawjson.Value(confirmSchema)},
	})
	question := rollout.Question.Number
	action := reply.Text("action")
	switch {
	case action == "accept" && reply.Object("content").IsTrue("confirm"):
		return c.Rollouts.Confirm(c.requester(), rollout.ID, question, "form")
	case err != nil && c.ctx.Err() == nil:
		return c.Rollouts.Find(c.requester(), rollout.ID) // a plan takes time to read, and the console's page has no hurry
	}
	if _, refusal := c.Rollouts.Decline(c.requester(), rollout.ID, question); refusal != nil {
		return nil, refusal
	}
	if action == "accept" || action == "decline" {
		return nil, projections.Unsent(events.ConfirmationDeclined, "The person did not confirm the rollout.")
	}
	return nil, projections.Unsent(events.ConfirmationCancelled, "The question about the rollout was cancelled.")
}
