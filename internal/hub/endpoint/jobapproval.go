package endpoint

import (
	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// jobTerms is what the approver of a job agrees to, besides its tool, arguments and sites.
type jobTerms struct {
	// SitesInAll also counts those where no rule asks.
	SitesInAll          int `json:"sitesInAll"`
	WaitForSitesSeconds int `json:"waitForSitesSeconds,omitzero"`
	TimeoutSeconds      int `json:"timeoutSeconds,omitzero"`
}

// startRecorded starts a job. If a rule asks for approval at any of its sites, it spends one on all of them, or asks for it.
func (c ownCall) startRecorded(call projections.Call, started events.JobStarted, record projections.JobRecord) (*projections.Refusal, error) {
	approved, refusal := c.approvalOfJob(call, started, record.Sites)
	if refusal != nil {
		if refusal.Approval != nil {
			c.entry.Request.Approval.ID = refusal.Approval.ID
		}
		return refusal, nil
	}
	if approved == nil {
		return c.Jobs.Start(started, record)
	}

	if refusal := c.Approvals.Use(approved.Approval, c.Caller, started.Call); refusal != nil {
		return refusal, nil
	}
	started.Request.Approval = approved.Approval
	record.Approved = approved.Definitions
	refusal, err := c.Jobs.Start(started, record)
	if refusal != nil && err == nil { // after an error it may have started all the same
		c.Approvals.Return(approved.Approval, c.Caller, started.Call)
	}
	return refusal, err
}

// approvalOfJob returns nil twice if no rule asks for one.
func (c ownCall) approvalOfJob(
	call projections.Call, job events.JobStarted, sites []projections.JobSite,
) (*projections.Approved, *projections.Refusal) {
	ids := make([]string, len(sites))
	labels := make([]string, len(sites))
	for i, site := range sites {
		ids[i] = site.ID
		labels[i] = site.Label
	}
	need, refusal := c.Approvals.Needed(c.ctx, projections.Request{Call: call, AmongMany: true}, labels)
	if need.Approvers == "" {
		return nil, refusal
	}
	terms := jobTerms{SitesInAll: len(sites), WaitForSitesSeconds: job.WaitForSitesSeconds, TimeoutSeconds: call.TimeoutSeconds}
	return c.Approvals.Obtain(approval.Subject{
		Need: need, Kind: events.ApprovalOfJob, Caller: c.Caller, Call: job.Call, Request: job.Request,
		Arguments: call.Arguments.JSON(), Plan: rawjson.Encode(terms), Sites: ids,
	})
}
