package audit

import (
	"bytes"

	"sitehub/events"
	"sitehub/projections"
)

// A RolloutAccount follows one rollout through the log, however old it is. It needs none of the answers, which expire.
type RolloutAccount struct {
	ID string

	folded projections.Rollouts
}

// Take is given the events of the rollouts and directory streams in the log's order. It passes over
// those that have no bearing on the rollout, and reports whether the event is the rollout's own.
func (a *RolloutAccount) Take(event *events.Event) (own bool, _ error) {
	mentionsIt := event.Stream == events.Rollouts && bytes.Contains(event.Body, []byte(a.ID))
	if !mentionsIt && event.Type != "HubRestored" {
		return false, nil
	}
	body, err := event.Decode()
	if err != nil {
		return false, err
	}
	ofRollout, isOfRollout := body.(events.RolloutEvent)
	if isOfRollout && ofRollout.RolloutID() != a.ID {
		return false, nil // another takes its sites from this one
	}
	a.folded.Apply(body, event.Time)
	return isOfRollout, nil
}

// Rollout returns the rollout as far as the log has been taken, or nil if the id is not a rollout's.
func (a *RolloutAccount) Rollout() *projections.Rollout { return a.folded.Find(a.ID) }
