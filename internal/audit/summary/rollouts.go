package summary

import (
	"fmt"

	"sitehub/events"
	"sitehub/projections"
)

func ofRollout(body events.Body) string {
	switch e := body.(type) {
	case events.RolloutSitesListed:
		return fmt.Sprintf("rollout lists its sites %d to %d", e.From+1, e.From+len(e.Sites))
	case events.RolloutPlanned:
		return fmt.Sprintf("rollout is planned across %s, %d sites in stages %v, with %s",
			e.Plan.Selection, e.Plan.Total, e.Plan.Stages, e.Plan.Request.Arguments)
	case events.RolloutConfirmed:
		return "rollout is confirmed by " + e.Person.Name + " (" + e.Via + ")"
	case events.RolloutCallsBegun:
		return fmt.Sprintf("rollout calls %s in stage %d", projections.CountSites(len(e.Calls)), e.Stage)
	case events.RolloutResultsKnown:
		failed := 0
		for _, result := range e.Results {
			if result.Failed() {
				failed++
			}
		}
		return fmt.Sprintf("rollout has results from %s; failures: %d", projections.CountSites(len(e.Results)), failed)
	case events.RolloutSoakBegun:
		return fmt.Sprintf("rollout soaks after stage %d", e.Stage)
	case events.RolloutStagePassed:
		return fmt.Sprintf("rollout passes stage %d", e.Stage)
	case events.RolloutHeld:
		return fmt.Sprintf("rollout is %s: %s", e.State, e.Reason)
	case events.RolloutResumeAsked:
		return fmt.Sprintf("rollout asks to resume, with maxFailures %d", e.MaxFailures)
	case events.RolloutResumeDeclined:
		return "rollout's resume is not confirmed"
	case events.RolloutResumed:
		return "rollout is resumed"
	case events.RolloutTakenOver:
		return "rollout is taken over by run " + e.Run
	case events.RolloutStopped:
		return fmt.Sprintf("rollout is %s: %s", e.State, e.Reason)
	case events.RolloutEnded:
		return fmt.Sprintf("rollout ends as %s: %d ran, %d did not run, %d skipped, %d unknown; %d failures", e.State,
			e.Fates[events.FateRan], e.Fates[events.FateDidNotRun], e.Fates[events.FateSkipped], e.Fates[events.FateUnknown], e.Failures)
	}
	return ""
}
