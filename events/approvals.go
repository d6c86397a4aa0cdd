package events

import "time"

// Approvals is the stream of the requests that a second person must approve.
// A hub has one, so that its nodes agree on what is open and what is spent.
const Approvals = "approvals"

// ApprovalKind says what is to be approved.
type ApprovalKind string

// The things that can be approved.
const (
	ApprovalOfCall    ApprovalKind = "call"
	ApprovalOfJob     ApprovalKind = "job"
	ApprovalOfRollout ApprovalKind = "rollout"
)

// Approval names a request for approval and, once it is approved, who approved it.
type Approval struct {
	ID       string `json:"id"`
	Approver Ref    `json:"approver,omitzero"`
	Role     string `json:"role,omitzero"` // the approver's Hub role
}

// Describe says in a few words whose approval it is, or nothing if there is none.
func (a Approval) Describe() string {
	switch {
	case a.ID == "":
		return ""
	case a.Approver.ID == "":
		return a.ID + ", which the call did not have"
	}
	return a.ID + ", given by " + a.Approver.Name + " of " + a.Role
}

// The events of the approvals stream. A request has the id of the call that first made it.
type (
	// ApprovalAsked opens a request. Its whole arguments are kept apart, and expire.
	ApprovalAsked struct {
		fact
		Call
		Kind      ApprovalKind `json:"kind"`
		Request   Request      `json:"request"`
		Approvers string       `json:"approvers"` // a Hub role
		Sites     []string     `json:"sites"`     // the identifiers of those where a rule asks for it
		// Binding is a keyed hash of all that a repeat must have in common with this call.
		Binding string    `json:"binding"`
		Expires time.Time `json:"expires"`
	}
	// ApprovalDecided is a second person's yes or no, which holds until it Expires.
	ApprovalDecided struct {
		fact
		Call
		Approver Ref       `json:"approver"`
		Approved bool      `json:"approved"`
		Reason   string    `json:"reason,omitzero"`
		Expires  time.Time `json:"expires"`
	}
	// ApprovalUsed is durable before the Call that spends an approval is sent.
	ApprovalUsed struct {
		fact
		Call
		Approval Approval `json:"approval"`
	}
	// ApprovalReturned gives an approval back, because the Call that spent it was certainly not sent.
	ApprovalReturned struct {
		fact
		Call
		Approval Approval `json:"approval"`
	}
)

// Verb is "approved" or "denied".
func (d ApprovalDecided) Verb() string {
	if d.Approved {
		return "approved"
	}
	return "denied"
}
