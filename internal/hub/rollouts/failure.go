package rollouts

import (
	"context"
	"fmt"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/query"
	"sitehub/projections"
)

const maxQuotedAnswer = 200

// LastFailure tells the person of a halted rollout where it last failed, and what that site answered. It is empty if
// the rollout is not halted, or they have lost the grant there. It quotes an answer, so it must never be logged.
func (s *Service) LastFailure(ctx context.Context, r *projections.Rollout) string {
	last := r.LastFailed()
	if last == nil || r.Hold == nil || r.Hold.State != events.JobHalted {
		return ""
	}
	if !ledger.Get(s.Ledger, func(state *projections.State) bool { return state.ScopeOf(r.Person.ID).Has(state.SiteByID(last.ID)) }) {
		return ""
	}
	where := "The last failure was at " + last.Label
	answers, err := s.Jobs.ReadRollout(ctx, r)
	if err != nil {
		s.Logger.Warn("the answers of a rollout could not be read for its person", "rollout", r.ID, "error", err)
		return where + "."
	}
	result := answers.Answers[answers.Visits[last.Site].Answer].Result
	if result == nil {
		return where + "."
	}
	return fmt.Sprintf("%s, which answered %q.", where, query.Shorten(query.Plain(query.Gist(result)), maxQuotedAnswer))
}
