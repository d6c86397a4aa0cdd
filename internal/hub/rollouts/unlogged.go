package rollouts

import (
	"context"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/projections"
)

// ToConfirm returns a rollout as its own person is to read it: with the masked arguments that were kept out of the log.
// Nobody should have to agree to a write that they cannot see.
func (s *Service) ToConfirm(ctx context.Context, r *projections.Rollout) *projections.Rollout {
	check := r.Plan.Check
	isKeptOut := r.Plan.Request.Arguments == events.UnloggedArguments || check != nil && check.Arguments == events.UnloggedArguments
	if r.Question == nil || !isKeptOut {
		return r
	}
	inputs, _, err := s.Jobs.OpenRollout(ctx, r)
	if err != nil {
		s.Logger.Warn("the arguments of a rollout could not be read for its person", "rollout", r.ID, "error", err)
		return r
	}
	shown := r.Clone()
	shown.Plan.Request.Arguments, shown.Plan.Request.ArgumentsCut = calllog.Mask(inputs.Arguments)
	if check != nil {
		shown.Plan.Check = new(*check)
		shown.Plan.Check.Arguments, _ = calllog.Mask(inputs.CheckArguments)
	}
	return shown
}
