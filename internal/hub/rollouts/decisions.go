package rollouts

import (
	"time"

	"sitehub/events"
	"sitehub/projections"
)

func checkQuestion(r *projections.Rollout, by Requester, question int) *projections.Refusal {
	switch {
	case !by.owns(r):
		return projections.Refuse(events.PermissionDenied, "Only %s, who started the rollout, can confirm it.", r.Person.Name)
	case r.Question == nil:
		return projections.Refuse(events.OperationRefused, "The rollout is %s, and has nothing to confirm.", r.State())
	case r.Question.Number != question:
		return projections.Refuse(events.OperationRefused, "What is to be confirmed has changed; look at the rollout again.")
	}
	return nil
}

func confirm(r *projections.Rollout, by Requester, question int, via string, now time.Time) ([]events.Body, *projections.Refusal) {
	if refusal := checkQuestion(r, by, question); refusal != nil {
		return nil, refusal
	}
	if !now.Before(r.Lapses()) {
		return nil, projections.Refuse(events.OperationRefused, "The time to confirm this rollout has passed; start another.")
	}
	return []events.Body{events.RolloutConfirmed{OfRollout: r.OfRollout, Via: via}}, nil
}

func decline(r *projections.Rollout, by Requester, question int) ([]events.Body, *projections.Refusal) {
	if refusal := checkQuestion(r, by, question); refusal != nil {
		return nil, refusal
	}
	if r.Question.Resume {
		return []events.Body{events.RolloutResumeDeclined{OfRollout: r.OfRollout}}, nil
	}
	return stop(r, "its plan was not confirmed"), nil
}

func pause(r *projections.Rollout, by Requester) ([]events.Body, *projections.Refusal) {
	state := r.State()
	switch {
	case state == events.JobPaused && r.Hold.ByPerson:
		return nil, nil
	case state != events.JobRunning && state != events.JobPaused:
		return nil, projections.Refuse(events.OperationRefused, "The rollout is %s; only one that is running can be paused.", state)
	}
	held := events.RolloutHeld{OfRollout: r.OfRollout, State: events.JobPaused, Reason: by.Name + " paused it", ByPerson: true}
	return []events.Body{held}, nil
}

func resume(r *projections.Rollout, by Requester, maxFailures Amount) ([]events.Body, *projections.Refusal) {
	switch {
	case !by.owns(r):
		return nil, projections.Refuse(events.PermissionDenied, "Only %s, who started the rollout, can resume it.", r.Person.Name)
	case r.Hold == nil || r.Stop != nil || r.End != nil:
		return nil, projections.Refuse(events.OperationRefused, "The rollout is %s; only one that is paused or halted can be resumed.", r.State())
	case r.Restored:
		return nil, projections.Refuse(events.OperationRefused,
			"The rollout cannot be resumed: the Hub lost part of its log, so it could run twice at a site. Cancel it, and start another.")
	}
	limit := max(r.MaxFailures, r.Failures)
	if maxFailures != nil {
		var refusal *projections.Refusal
		limit, refusal = failureLimit(maxFailures, r.Plan.Stages[len(r.Plan.Stages)-1])
		if refusal != nil {
			return nil, refusal
		}
	}
	if limit < r.Failures {
		const message = "maxFailures counts the failures so far, so it must be at least %d; leave it out to accept just those."
		return nil, projections.Refuse(events.ValidationFailed, message, r.Failures)
	}
	if r.Approval != nil && limit > r.MaxFailures {
		const message = "%s approved this plan with maxFailures %d, which a resume cannot raise. " +
			"Cancel it, and start another for the sites that are left: sitesFrom with the filter %s."
		return nil, projections.Refuse(events.PermissionDenied, message, r.Approval.Approver.Name, r.MaxFailures, projections.FilterUntouched)
	}
	if r.State() == events.JobPaused && !r.Hold.ByPerson && limit == r.MaxFailures {
		return []events.Body{events.RolloutResumed{OfRollout: r.OfRollout}}, nil
	}
	return []events.Body{events.RolloutResumeAsked{OfRollout: r.OfRollout, MaxFailures: limit}}, nil
}

// resumeConfirmed is one decision, so that the yes cannot meet a question that an assistant has put meanwhile.
func resumeConfirmed(r *projections.Rollout, by Requester, limit Amount, via string, now time.Time) ([]events.Body, *projections.Refusal) {
	resumed, refusal := resume(r, by, limit)
	if refusal != nil {
		return nil, refusal
	}
	asked, needsYes := resumed[0].(events.RolloutResumeAsked)
	if !needsYes {
		return resumed, nil
	}
	r.Apply(asked, now)
	confirmed, refusal := confirm(r, by, r.Question.Number, via, now)
	if refusal != nil {
		return nil, refusal
	}
	return append(resumed, confirmed...), nil
}

func cancel(r *projections.Rollout, by Requester) []events.Body {
	if r.Stop != nil || r.End != nil {
		return nil
	}
	return stop(r, by.Name+" cancelled it")
}

func stop(r *projections.Rollout, reason string) []events.Body {
	stopped := events.RolloutStopped{OfRollout: r.OfRollout, State: events.JobCancelled, Reason: reason}
	if len(r.UnderWay()) > 0 {
		return []events.Body{stopped}
	}
	r.Apply(stopped, time.Time{})
	return []events.Body{stopped, r.Ending()}
}
