package rollouts

import (
	"context"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// ToConfirm returns a rollout as its own person is to read it: with the whole masked arguments, where the log has
// cut them or kept them out. Nobody should have to agree to a write that they cannot see.
func (s *Service) ToConfirm(ctx context.Context, r *projections.Rollout) *projections.Rollout {
	check := r.Plan.Check
	isLoggedWhole := isWhole(r.Plan.Request.Arguments) && (check == nil || isWhole(check.Arguments))
	if r.Question == nil || isLoggedWhole {
		return r
	}
	inputs, _, err := s.Jobs.OpenRollout(ctx, r)
	if err != nil {
		s.Logger.Warn("the arguments of a rollout could not be read for its person", "rollout", r.ID, "error", err)
		return r
	}
	shown := r.Clone()
	shown.Plan.Request.Arguments = string(calllog.MaskWhole(inputs.Arguments))
	shown.Plan.Request.ArgumentsCut = false
	if check != nil {
		shown.Plan.Check = new(*check)
		shown.Plan.Check.Arguments = string(calllog.MaskWhole(inputs.CheckArguments))
	}
	return shown
}

func isWhole(logged string) bool {
	return logged != events.UnloggedArguments && rawjson.Value(logged).IsValid()
}
