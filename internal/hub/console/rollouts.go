package console

import (
	"net/http"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/rollouts"
	"sitehub/projections"
)

// RolloutRoutes returns the handlers of the Rollouts pages. They are open to everyone, since a rollout's
// own person may have no console role; package rollouts says who may do what to which.
func (c *Console) RolloutRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /console/rollouts":               c.open(everyone, show(c, "rollouts", c.rollouts)),
		"GET /console/rollouts/{id}":          c.open(everyone, show(c, "rollout", c.rollout)),
		"POST /console/rollouts/{id}/confirm": c.act(everyone, c.confirmRollout),
		"POST /console/rollouts/{id}/decline": c.act(everyone, c.declineRollout),
		"POST /console/rollouts/{id}/pause":   c.act(everyone, c.pauseRollout),
		"POST /console/rollouts/{id}/resume":  c.act(everyone, c.resumeRollout),
		"POST /console/rollouts/{id}/cancel":  c.act(everyone, c.cancelRollout),
	}
}

func (c *Console) rollouts(v visit) (list[admin.RolloutView], error) {
	if v.seesEveryJob() {
		return paged(v, c.Admin.RolloutsOf("")), nil
	}
	return paged(v, c.Admin.RolloutsOf(v.Person.ID)), nil
}

// rolloutPage is a rollout and what the visitor may do to it.
type rolloutPage struct {
	rolloutView
	Own                            bool
	MayPause, MayResume, MayCancel bool
	// LeastLimit is the lowest maxFailures with which it can resume, and SuggestedLimit the one that accepts just the failures so far.
	LeastLimit, SuggestedLimit int
}

func (c *Console) rollout(v visit) (rolloutPage, error) {
	r, refusal := c.Admin.Rollouts.Find(rollouts.Requester{Cause: v.Cause(), Oversees: v.seesEveryJob()}, v.PathValue("id"))
	if refusal != nil {
		return rolloutPage{}, admin.RolloutRefused(refusal, v.PathValue("id"))
	}
	own := r.Person.ID == v.Person.ID
	if own {
		r = c.Admin.Rollouts.ToConfirm(v.Context(), r)
	}
	var answered []projections.Group
	if own && r.Failures > 0 {
		var err error
		answered, err = c.Admin.FailedAnswers(v.Context(), r)
		if err != nil {
			return rolloutPage{}, err
		}
	}
	mayStop := own || v.May(operators...)
	state := r.State()
	return rolloutPage{
		rolloutView:    viewRollout(v, r, answered),
		Own:            own,
		MayPause:       mayStop && state == events.JobRunning,
		MayResume:      own && !r.Restored && (state == events.JobPaused || state == events.JobHalted),
		MayCancel:      mayStop && r.Stop == nil && r.End == nil,
		LeastLimit:     r.Failures,
		SuggestedLimit: max(r.Failures, r.MaxFailures),
	}, nil
}

// requester is the visitor as one who acts on a rollout. An auditor only looks.
func (v visit) requester() rollouts.Requester {
	return rollouts.Requester{Cause: v.Cause(), Oversees: v.May(operators...)}
}

func (v visit) rolloutOutcome(title string, refusal *projections.Refusal) (outcome, error) {
	if refusal != nil {
		return outcome{}, admin.RolloutRefused(refusal, v.PathValue("id"))
	}
	return outcome{Title: title}, nil
}

const viaConsole = "console"

func (c *Console) confirmRollout(v visit) (outcome, error) {
	question, err := v.number("question")
	if err != nil {
		return outcome{}, err
	}
	_, refusal := c.Admin.Rollouts.Confirm(v.requester(), v.PathValue("id"), question, viaConsole)
	return v.rolloutOutcome("Rollout confirmed", refusal)
}

func (c *Console) declineRollout(v visit) (outcome, error) {
	question, err := v.number("question")
	if err != nil {
		return outcome{}, err
	}
	_, refusal := c.Admin.Rollouts.Decline(v.requester(), v.PathValue("id"), question)
	return v.rolloutOutcome("Declined", refusal)
}

func (c *Console) pauseRollout(v visit) (outcome, error) {
	_, refusal := c.Admin.Rollouts.Pause(v.requester(), v.PathValue("id"))
	return v.rolloutOutcome("Rollout paused", refusal)
}

// resumeRollout takes its form for the confirmation too. The form states the limit, so one
// from a page that had not seen the latest failures is refused.
func (c *Console) resumeRollout(v visit) (outcome, error) {
	limit := rollouts.AmountOf(v.field("maxFailures"))
	if limit == nil {
		return outcome{}, problem(http.StatusBadRequest, "maxFailures must be a number of sites")
	}
	_, refusal := c.Admin.Rollouts.ResumeConfirmed(v.requester(), v.PathValue("id"), limit, viaConsole)
	return v.rolloutOutcome("Rollout resumed", refusal)
}

func (c *Console) cancelRollout(v visit) (outcome, error) {
	r, refusal := c.Admin.Rollouts.Cancel(v.requester(), v.PathValue("id"))
	if refusal == nil && r.State() != events.JobCancelled {
		return outcome{Title: "The rollout had already ended"}, nil
	}
	return v.rolloutOutcome("Rollout cancelled", refusal)
}
