package actors

import (
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/projections"
)

// seekApproval follows a refusal for want of approval. It judges the call again if a second person has approved it.
// One site of many asks for nothing: its job or rollout has asked for all.
func (c *siteCall) seekApproval(refusal *projections.Refusal) *projections.Refusal {
	if c.request.AmongMany || c.entry.Parent != "" {
		return c.unapprovedAmongMany(refusal)
	}
	c.entry.Judged(&c.permit)
	approved, refusal := c.calls.config.Approvals.Obtain(approval.Subject{
		Need: approval.NeedOf(c.permit), Kind: events.ApprovalOfCall, Caller: c.request.Caller,
		Call: c.entry.Call, Request: c.entry.Request, Arguments: c.permit.Arguments(c.request.Call),
	})
	if refusal != nil {
		if refusal.Approval != nil {
			c.permit.Approval.ID = refusal.Approval.ID // for the log
		}
		return refusal
	}
	c.request.Approved = approved
	c.ownsApproval = true
	return c.authorize()
}

func (c *siteCall) unapprovedAmongMany(refusal *projections.Refusal) *projections.Refusal {
	advice := " To ask for approval, call that one site, or use start_job, which asks once for all its sites."
	if c.request.Approved != nil {
		advice = " The approval that was given does not hold here: the site, its tool or the approver's access has changed. Start anew to ask again."
	}
	refusal.Message = strings.TrimSuffix(refusal.Message, projections.NothingSent) + advice + projections.NothingSent
	return refusal
}

// spendApproval uses the call's own approval, if it has one. A revoke may return meanwhile, so it then judges again.
func (c *siteCall) spendApproval() *projections.Refusal {
	if !c.ownsApproval {
		return nil
	}
	if refusal := c.calls.config.Approvals.Use(c.request.Approved.Approval, c.request.Caller, c.entry.Call); refusal != nil {
		c.entry.Request.Approval = events.Approval{ID: c.request.Approved.ID}
		return refusal
	}
	c.spentApproval = true
	return c.reauthorize()
}

// returnApproval is for a call that certainly never left the hub.
func (c *siteCall) returnApproval() {
	if c.spentApproval {
		c.calls.config.Approvals.Return(c.request.Approved.Approval, c.request.Caller, c.entry.Call)
	}
}
