package console

import (
	"net/http"

	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/manage"
)

// ApprovalRoutes returns the handlers of the Approvals pages. They are open to
// everyone, since it is a Hub role that makes an approver, and not a console role.
func (c *Console) ApprovalRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /console/approvals":               c.open(everyone, show(c, "approvals", c.approvals)),
		"GET /console/approvals/{id}":          c.open(everyone, show(c, "approval", c.approval)),
		"POST /console/approvals/{id}/approve": c.act(everyone, c.decide(true)),
		"POST /console/approvals/{id}/deny":    c.act(everyone, c.decide(false)),
	}
}

// approvals lists first the requests that wait for the visitor.
func (c *Console) approvals(v visit) (list[admin.ApprovalView], error) {
	var theirs, others []admin.ApprovalView
	for _, request := range c.Admin.ApprovalsFor(v.Person) {
		if request.MayDecide {
			theirs = append(theirs, request)
		} else {
			others = append(others, request)
		}
	}
	return paged(v, append(theirs, others...)), nil
}

type approvalView struct {
	admin.ApprovalDetail
	MaxReason int
}

// maxLiveText keeps a page with long arguments from being fetched again every few seconds.
const maxLiveText = 256 << 10

// Live reports whether the page should follow the request.
func (a approvalView) Live() bool { return len(a.Arguments) <= maxLiveText }

func (c *Console) approval(v visit) (approvalView, error) {
	detail, err := c.Admin.ShowApproval(v.Context(), v.Person, v.PathValue("id"))
	return approvalView{detail, manage.MaxReason}, err
}

func (c *Console) decide(approved bool) func(visit) (outcome, error) {
	return func(v visit) (outcome, error) {
		verdict := manage.Verdict{Request: v.PathValue("id"), Approver: v.Person, Approved: approved, Reason: v.field("reason")}
		changed, err := c.Admin.DecideApproval(v.Context(), v.Cause(), verdict)
		return done(changed.Changes...), err
	}
}
