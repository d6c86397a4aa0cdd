package admin

import (
	"context"
	"net/http"
	"time"

	"sitehub/events"
	jobquery "sitehub/internal/hub/query"
	"sitehub/internal/hub/rollouts"
	"sitehub/projections"
)

// RolloutRoutes returns the handlers for everyone's rollouts by their ServeMux pattern.
// None starts, confirms or resumes one: that is for its own person, with their own grants.
func (a *Admin) RolloutRoutes() map[string]http.Handler {
	oversee := func(act func(rollouts.Requester, string) (*projections.Rollout, *projections.Refusal), roles ...events.ConsoleRole) http.Handler {
		return Handle(a, func(r Request) (RolloutDetail, error) {
			rollout, refusal := act(rollouts.Requester{Cause: r.Caller.Cause(), Oversees: true}, r.PathValue("id"))
			if refusal != nil {
				return RolloutDetail{}, RolloutRefused(refusal, r.PathValue("id"))
			}
			return DetailOfRollout(rollout), nil
		}, roles...)
	}
	list := func(Request) ([]RolloutView, error) { return a.RolloutsOf(""), nil }
	return map[string]http.Handler{
		"GET /api/v1/rollouts":             Handle(a, list, events.Operator, events.Auditor),
		"GET /api/v1/rollouts/{id}":        oversee(a.Rollouts.Find, events.Operator, events.Auditor),
		"POST /api/v1/rollouts/{id}/pause": oversee(a.Rollouts.Pause, events.Operator),
		"DELETE /api/v1/rollouts/{id}":     oversee(a.Rollouts.Cancel, events.Operator),
	}
}

// RolloutRefused words a refusal about a rollout for someone who is not using the MCP tools.
func RolloutRefused(refusal *projections.Refusal, id string) error {
	if refusal.Code == events.NotFound {
		return missing("rollout", id)
	}
	return Refused(refusal)
}

// RolloutView is a rollout as the console and operators see it. It holds nothing that a tool answered.
type RolloutView struct {
	ID          string              `json:"id"`
	Person      string              `json:"person"`
	Tool        string              `json:"tool"`
	State       events.JobState     `json:"state"`
	Why         string              `json:"why"`
	Total       int                 `json:"total"`
	Finished    int                 `json:"finished"`
	Fates       map[events.Fate]int `json:"fates"`
	Failures    int                 `json:"failures"`
	MaxFailures int                 `json:"maxFailures"`
	// AtRest says that nothing more happens unless a person acts, and Succeeded that every site is done.
	AtRest    bool      `json:"atRest"`
	Succeeded bool      `json:"succeeded"`
	Started   time.Time `json:"started"`
	Ended     time.Time `json:"ended,omitzero"`
}

// RolloutDetail adds the plan, who agreed to it, and what became of every site.
type RolloutDetail struct {
	RolloutView
	Plan          events.RolloutPlan                `json:"plan"`
	Confirmations []projections.RolloutConfirmation `json:"confirmations"`
	Approval      *events.Approval                  `json:"approval,omitzero"`
	Stages        []projections.StageProgress       `json:"stages"`
	Groups        []projections.FateGroup           `json:"groups"`
}

func viewRollout(r *projections.Rollout) RolloutView {
	return RolloutView{
		ID: r.ID, Person: r.Person.Name, Tool: r.Tool, State: r.State(), Why: r.Why(),
		Total: len(r.Sites), Finished: r.Finished, Fates: r.Fates(), Failures: r.Failures, MaxFailures: r.MaxFailures,
		AtRest: r.AtRest(), Succeeded: r.Succeeded(), Started: r.Started, Ended: r.Ended,
	}
}

// DetailOfRollout returns all that an operator may know of a rollout.
func DetailOfRollout(r *projections.Rollout) RolloutDetail {
	return RolloutDetail{
		RolloutView: viewRollout(r), Plan: r.Plan, Confirmations: r.Confirmations, Approval: r.Approval,
		Stages: r.Progress(), Groups: r.Groups(),
	}
}

// RolloutsOf lists one person's rollouts or, for "", everyone's, newest first.
func (a *Admin) RolloutsOf(personID string) (views []RolloutView) {
	for _, rollout := range a.Rollouts.List(personID) {
		views = append(views, viewRollout(rollout))
	}
	return views
}

// FailedAnswers groups the sites where a rollout failed by what they answered. It is only for the rollout's own person, whose grants it applies.
func (a *Admin) FailedAnswers(ctx context.Context, r *projections.Rollout) ([]projections.Group, error) {
	q, refusal := jobquery.Compile(jobquery.Request{Filter: projections.FilterFailed})
	if refusal != nil {
		return nil, Refused(refusal)
	}
	answers, err := a.JobStore.ReadRollout(ctx, r)
	if err != nil {
		return nil, err
	}
	result, refusal := answers.Query(ctx, q, jobquery.Reader{PersonID: r.Person.ID})
	if refusal != nil {
		return nil, Refused(refusal)
	}
	return result.Groups, nil
}
