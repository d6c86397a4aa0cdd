// Package rollouts is what people do with a rollout, from any front: plan,
// start, confirm, pause, resume and cancel it. Each only logs events; the
// rollout's actor sees them, on whichever node it runs.
package rollouts

import (
	"context"
	"log/slog"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Service is the rollouts of one hub, as one node reaches them.
type Service struct {
	Ledger    *ledger.Ledger
	Jobs      *jobstore.Store
	Calls     *calllog.Recorder
	Approvals *approval.Desk
	Run       string // of this node
	Logger    *slog.Logger
}

// A Requester is who acts on a rollout. Another person's looks like none, unless they Oversee.
type Requester struct {
	events.Cause
	// Oversees is for a console role that may see any rollout or, in Pause and Cancel, act on any.
	Oversees bool
}

func (by Requester) owns(rollout *projections.Rollout) bool { return rollout.Person.ID == by.ID }

func (by Requester) find(state *projections.State, id string) (*projections.Rollout, *projections.Refusal) {
	rollout := state.Rollouts.Find(projections.Key(id))
	if rollout == nil || !by.owns(rollout) && !by.Oversees {
		return nil, projections.Refuse(events.NotFound, "None of your rollouts has this id; list_jobs gives them.")
	}
	return rollout, nil
}

// Find returns a rollout as the log has it now, though another node has only just changed it.
func (s *Service) Find(by Requester, id string) (*projections.Rollout, *projections.Refusal) {
	if err := s.Ledger.CatchUp(); err != nil {
		return nil, s.failed(err)
	}
	return ledger.Get2(s.Ledger, func(state *projections.State) (*projections.Rollout, *projections.Refusal) {
		rollout, refusal := by.find(state, id)
		if refusal == nil && !by.Oversees {
			hideLostSites(state, rollout)
		}
		return rollout, refusal
	})
}

// hideLostSites leaves a copy of a rollout only the fates of the sites where its person no longer holds the grant, so that its counts add up.
func hideLostSites(state *projections.State, rollout *projections.Rollout) {
	scope := state.ScopeOf(rollout.Person.ID)
	for index, site := range rollout.Sites {
		if scope.Has(state.SiteByID(site.ID)) {
			continue
		}
		const why = "you no longer hold the grant for this site"
		hidden := *site
		hidden.Label = "(hidden)"
		hidden.Call = ""
		hidden.Reason = why
		if hidden.Skip != "" {
			hidden.Skip = why
		}
		rollout.Sites[index] = &hidden
	}
}

// List returns one person's rollouts or, for "", everyone's, newest first.
func (s *Service) List(personID string) []*projections.Rollout {
	return ledger.Get(s.Ledger, func(state *projections.State) []*projections.Rollout { return state.Rollouts.List(personID) })
}

// Await returns a rollout once enough says so, or as it is when ctx ends.
func (s *Service) Await(ctx context.Context, rollout *projections.Rollout, enough func(*projections.Rollout) bool) *projections.Rollout {
	for {
		applied := s.Ledger.Applied()
		latest := ledger.Get(s.Ledger, func(state *projections.State) *projections.Rollout { return state.Rollouts.Find(rollout.ID) })
		if latest == nil {
			return rollout
		}
		rollout = latest
		if enough(rollout) {
			return rollout
		}
		select {
		case <-applied:
		case <-ctx.Done():
			return rollout
		}
	}
}

// Confirm is the yes of the rollout's own person to the Question with a number. via says where it was given, such as "console".
func (s *Service) Confirm(by Requester, id string, question int, via string) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) {
		return confirm(r, by, question, via, time.Now())
	})
}

// Decline is their no. It cancels a plan, and leaves a rollout that was to resume as it was.
func (s *Service) Decline(by Requester, id string, question int) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return decline(r, by, question) })
}

// Pause starts no more calls until a resume. Those under way go on.
func (s *Service) Pause(by Requester, id string) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return pause(r, by) })
}

// Resume is for the rollout's own person. After a halt or a person's pause, or with
// a new limit, the rollout comes back with a Question, and goes on at Confirm.
// Without a limit, the failures so far are accepted and no more.
func (s *Service) Resume(by Requester, id string, maxFailures Amount) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return resume(r, by, maxFailures) })
}

// ResumeConfirmed is Resume and Confirm at once, for a person who has stated the limit themselves.
func (s *Service) ResumeConfirmed(by Requester, id string, maxFailures Amount, via string) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) {
		return resumeConfirmed(r, by, maxFailures, via, time.Now())
	})
}

// Cancel ends a rollout, unless it has ended. A write under way is not cut short, and gets its fate first.
func (s *Service) Cancel(by Requester, id string) (*projections.Rollout, *projections.Refusal) {
	return s.change(by, id, func(r *projections.Rollout) ([]events.Body, *projections.Refusal) { return cancel(r, by), nil })
}

// A decision is a pure function from a copy of a rollout to its next events.
type decision func(*projections.Rollout) ([]events.Body, *projections.Refusal)

func (s *Service) change(by Requester, id string, decide decision) (*projections.Rollout, *projections.Refusal) {
	if err := s.Ledger.CatchUp(); err != nil {
		return nil, s.failed(err)
	}
	var refusal *projections.Refusal
	_, err := s.Ledger.Change(events.Rollouts, by.Cause, func(state *projections.State) (next []events.Body, _ error) {
		var rollout *projections.Rollout
		rollout, refusal = by.find(state, id)
		if refusal == nil {
			next, refusal = decide(rollout)
		}
		return next, nil
	})
	if err != nil {
		return nil, s.failed(err)
	}
	if refusal != nil {
		return nil, refusal
	}
	return s.Find(by, id)
}

func (s *Service) failed(err error) *projections.Refusal {
	s.Logger.Error("the event log failed a request about a rollout", "error", err)
	return projections.Refuse(events.InternalError, "The Hub cannot reach its event log; look at the rollout again before repeating this.")
}
