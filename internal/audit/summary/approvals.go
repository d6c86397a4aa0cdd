package summary

import (
	"fmt"
	"strings"

	"sitehub/events"
)

func ofApproval(body events.Body) string {
	switch e := body.(type) {
	case events.ApprovalAsked:
		what := "the call"
		if e.Kind != events.ApprovalOfCall {
			what = fmt.Sprintf("the %s at %d sites", e.Kind, len(e.Sites))
		}
		return fmt.Sprintf("ask %s to approve %s, with %s", e.Approvers, what, e.Request.Arguments)
	case events.ApprovalDecided:
		verb := "deny"
		if e.Approved {
			verb = "approve"
		}
		return strings.TrimSuffix(fmt.Sprintf("%s the request of %s to run %s: %s", verb, e.Person.Name, e.Tool, e.Reason), ": ")
	case events.ApprovalUsed:
		return "use the approval " + e.Approval.Describe()
	case events.ApprovalReturned:
		return "give back the approval " + e.Approval.ID + ", since nothing was sent"
	}
	return ""
}
