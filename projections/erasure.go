package projections

import (
	"time"

	"sitehub/events"
)

// applyErasure takes out of the state what a node folded before it was erased from the log.
// The stored arguments of jobs, rollouts and requests for approval are discarded, so those expire here.
func (s *State) applyErasure(body events.Body, at time.Time) {
	erased, _ := body.(events.ArgumentsErased)
	for _, call := range erased.Calls {
		if job := s.jobs.byID[call.ID]; job != nil {
			job.JobStarted = remainderOf(job.JobStarted)
			if at.Before(job.Expires) {
				job.Expires = at
			}
		}
		if rollout := s.Rollouts.byID[call.ID]; rollout != nil {
			rollout.erase(at)
		}
		delete(s.approvals.byID, call.ID)
	}
}

// erase replaces what it changes, because copies of the rollout share it.
func (r *Rollout) erase(at time.Time) {
	r.RolloutPlanned = remainderOf(r.RolloutPlanned)
	r.LifeSeconds = min(r.LifeSeconds, int(at.Sub(r.Started)/time.Second))
	if r.Hold != nil {
		r.Hold = new(remainderOf(*r.Hold))
	}
	for index, site := range r.Sites {
		if site.Reason != "" {
			erased := *site
			erased.Reason = events.ErasedText
			r.Sites[index] = &erased
		}
	}
}

// remainderOf returns a body as a node that starts after its erasure will read it.
func remainderOf[B events.Body](body B) B {
	event := events.Encode(events.Cause{}, body)
	event, _ = event.Remainder()
	decoded, _ := event.Decode() // it has only just been encoded
	remainder, _ := decoded.(B)
	return remainder
}

// IsUnderWay reports whether a job or rollout may still make calls.
func (s *State) IsUnderWay(id string) bool {
	rollout := s.Rollouts.byID[id]
	return s.jobs.running[id] != nil || rollout != nil && rollout.End == nil
}
