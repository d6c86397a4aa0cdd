package projections

import (
	"fmt"
	"strings"
	"time"

	"sitehub/events"
)

// Filters for sitesFrom, by which one rollout follows another.
const (
	FilterFailed    = `fate == "unknown" || fate == "ran" && (outcome != "done" || check == "failed")`
	FilterChanged   = `fate in ["ran", "unknown"]`
	FilterUntouched = `!(fate in ["ran", "unknown"])`
)

// RolloutPath is where the console shows a rollout.
func RolloutPath(id string) string { return "/console/rollouts/" + id }

// Why says in a sentence or two why the rollout is in its state, for any reader.
func (r *Rollout) Why() string {
	why := r.why()
	if underWay := len(r.underWay); underWay > 0 && r.State() != events.JobRunning {
		why += fmt.Sprintf(" Calls to %s are still under way, and will be accounted for.", CountSites(underWay))
	}
	return why
}

func (r *Rollout) why() string {
	switch {
	case r.Stop != nil:
		return "The rollout ended early: " + r.Stop.Reason + "."
	case r.End != nil:
		return r.summary()
	case r.Question != nil && r.Question.Resume:
		return fmt.Sprintf("Nothing more is sent until %s confirms the resume, with maxFailures %d.", r.Person.Name, r.Question.MaxFailures)
	case r.Question != nil:
		return fmt.Sprintf("Nothing is sent until %s confirms the plan, by %s.", r.Person.Name, moment(r.Lapses()))
	case r.Hold != nil:
		return fmt.Sprintf("The rollout is %s: %s.", r.Hold.State, Unnamed(r.Hold.Reason))
	}
	stage := fmt.Sprintf("Stage %d of %d", r.Stage, len(r.Plan.Stages))
	switch {
	case !r.SoakBegan.IsZero():
		return stage + " soaks until " + moment(r.SoaksUntil()) + "."
	case r.Plan.WaitForSitesSeconds > 0:
		return stage + " is under way, and offline sites are waited for until " + moment(r.WaitsUntil()) + "."
	}
	return stage + " is under way."
}

func (r *Rollout) summary() string {
	if r.Succeeded() {
		return "The tool ran at every site, and none failed."
	}
	var parts []string
	for _, fate := range []events.Fate{events.FateRan, events.FateDidNotRun, events.FateSkipped, events.FateUnknown} {
		if count := r.End.Fates[fate]; count > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", fate, count))
		}
	}
	return fmt.Sprintf("The rollout is over, but not every site is done (%s; failures: %d).", strings.Join(parts, ", "), r.Failures)
}

// Advice is what the person's assistant can do next, if anything. hubURL has no trailing slash.
func (r *Rollout) Advice(hubURL string) string {
	const follow = "A retry or an undo is another start_rollout, with sitesFrom {jobId, filter}. The sites that failed: " + FilterFailed +
		". Those that may have changed: " + FilterChanged + ". The others: " + FilterUntouched + "."
	switch state := r.State(); {
	case state == events.JobWaiting:
		return "Give them this link, then call get_job with waitSeconds: " + hubURL + RolloutPath(r.ID)
	case state == events.JobRunning:
		return "Call get_job with waitSeconds and no cursor."
	case state == events.JobPaused:
		return "Ask the person; resume_rollout goes on, and cancel_job ends it."
	case state == events.JobHalted && r.Restored:
		return "It cannot be resumed, since that could run the tool twice at a site. " +
			"End it with cancel_job, find with start_job which sites still need the change, and start another rollout from that job."
	case state == events.JobHalted && r.Approval != nil && r.Failures > r.MaxFailures:
		return "Its approval was for that limit, so it cannot be resumed; cancel_job ends it. " + follow
	case state == events.JobHalted:
		return "resume_rollout goes on with the sites not yet called, and cancel_job ends it. " + follow
	case r.Succeeded() || len(r.Confirmations) == 0:
		return ""
	}
	return follow
}

// CountSites spells a number of sites.
func CountSites(count int) string {
	if count == 1 {
		return "1 site"
	}
	return fmt.Sprintf("%d sites", count)
}

func moment(at time.Time) string { return at.UTC().Format(time.RFC3339) }
