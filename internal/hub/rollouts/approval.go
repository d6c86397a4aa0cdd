package rollouts

import (
	"context"

	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// approvedPlan is what a second person reads and agrees to, besides the tool and its arguments.
type approvedPlan struct {
	Stages              []int          `json:"stages"`
	Concurrency         int            `json:"concurrency"`
	MaxFailures         int            `json:"maxFailures"`
	TimeoutSeconds      int            `json:"timeoutSeconds,omitzero"`
	Check               *approvedCheck `json:"check,omitzero"`
	SoakSeconds         int            `json:"soakSeconds,omitzero"`
	PauseAfter          []int          `json:"pauseAfterStages,omitempty"`
	WaitForSitesSeconds int            `json:"waitForSitesSeconds,omitzero"`
	// SitesInAll also counts those where no rule asks. They are not named, since the approver may have no grant there.
	SitesInAll int `json:"sitesInAll"`
}

type approvedCheck struct {
	Tool      string        `json:"tool"`
	Arguments rawjson.Value `json:"arguments"`
	Expect    string        `json:"expect"`
}

// toApprove returns what a second person must approve, or nil if no rule asks. sites are in label order.
//
// It counts offline sites in, though they may be skipped. In a large fleet some site is always
// coming or going, and the call that is repeated after the approval must come to the same subject.
func (s *Service) toApprove(
	ctx context.Context, request Request, planned events.RolloutPlanned, sites []events.PlannedSite,
) (*approval.Subject, *projections.Refusal) {
	var ids, labels []string
	for _, site := range sites {
		if site.Skip == "" || site.Offline {
			ids = append(ids, site.ID)
			labels = append(labels, site.Label)
		}
	}
	need, refusal := s.Approvals.Needed(ctx, request.writeAt(""), labels)
	if need.Approvers == "" {
		return nil, refusal
	}
	var limits events.RolloutPlan
	if refusal := request.fill(&limits, len(labels)); refusal != nil {
		return nil, refusal
	}
	plan := approvedPlan{
		Stages: limits.Stages, Concurrency: limits.Concurrency, MaxFailures: limits.MaxFailures, TimeoutSeconds: request.Call.TimeoutSeconds,
		SoakSeconds: limits.SoakSeconds, PauseAfter: limits.PauseAfter, WaitForSitesSeconds: limits.WaitForSitesSeconds, SitesInAll: len(ids),
	}
	if check := request.Check; check != nil {
		plan.Check = &approvedCheck{Tool: check.Tool, Arguments: check.Arguments.JSON(), Expect: request.Expect}
	}
	return &approval.Subject{
		Need: need, Kind: events.ApprovalOfRollout, Caller: request.Call.Caller, Call: planned.Call, Request: planned.Plan.Request,
		Arguments: request.Call.Arguments.JSON(), Plan: rawjson.Encode(plan), Sites: ids,
	}, nil
}

// Approvers returns the Hub role of which someone must approve the plan, or "".
func (p *Plan) Approvers() string {
	if p.toApprove == nil {
		return ""
	}
	return p.toApprove.Approvers
}

// spendApproval gives a plan its approval, if it needs one. Without one, the refusal has opened a request for it.
func (s *Service) spendApproval(plan *Plan) *projections.Refusal {
	if plan.toApprove == nil {
		return nil
	}
	approved, refusal := s.Approvals.Obtain(*plan.toApprove)
	if refusal != nil {
		return refusal
	}
	if refusal := s.Approvals.Use(approved.Approval, plan.Caller(), plan.Call); refusal != nil {
		return refusal
	}
	plan.Approval = &approved.Approval
	plan.inputs.Approved = approved.Definitions
	return nil
}

// returnApproval is for a plan that has certainly not been logged.
func (s *Service) returnApproval(plan *Plan) {
	if plan.Approval != nil {
		s.Approvals.Return(*plan.Approval, plan.Caller(), plan.Call)
	}
}
