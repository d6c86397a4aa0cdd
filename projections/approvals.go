package projections

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/rules"
)

// Limits on approvals.
const (
	// ApprovalLife is how long a request waits, and then how long its decision holds.
	ApprovalLife = time.Hour
	// MaxOpenApprovals is how many requests of one person may be waiting, or approved and not yet used.
	MaxOpenApprovals = 20
	// MaxApprovalSites keeps a request within one append.
	MaxApprovalSites = 20_000
)

// ApprovalEnd is when a request or a decision that is made now expires.
func ApprovalEnd(now time.Time) time.Time { return now.Add(ApprovalLife).UTC().Truncate(time.Second) }

// ApprovalState is where a request for approval stands.
type ApprovalState string

// The states of a request.
const (
	ApprovalWaiting  ApprovalState = "waiting"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	ApprovalUsed     ApprovalState = "used"
	ApprovalLapsed   ApprovalState = "lapsed" // its approver has lost the role or a grant
	ApprovalExpired  ApprovalState = "expired"
)

// An ApprovalRequest is the course of one request. Once it is decided, it Expires when the decision does.
type ApprovalRequest struct {
	events.ApprovalAsked
	Asked    time.Time
	Decision *events.ApprovalDecided // nil while it waits
	UsedBy   string                  // the id of a call
}

// Approval names the request and, if it is approved, its approver.
func (r ApprovalRequest) Approval() events.Approval {
	if r.Decision == nil || !r.Decision.Approved {
		return events.Approval{ID: r.ID}
	}
	return events.Approval{ID: r.ID, Approver: r.Decision.Approver, Role: r.Approvers}
}

// Approved is an approval as a call carries it to Authorize.
type Approved struct {
	events.Approval
	// Definitions has the sites that it is for, by identifier, and the tool's definition at each.
	Definitions map[string]string
}

// ApprovalNotice tells a program which request for approval a refusal is about.
type ApprovalNotice struct {
	ID      string        `json:"id"`
	URL     string        `json:"url"`
	Expires time.Time     `json:"expires"`
	State   ApprovalState `json:"state"`
	Reason  string        `json:"reason,omitzero"` // of a denial
}

// approvals are the requests that had not expired at the last event.
type approvals struct {
	byID     map[string]*ApprovalRequest
	forgetAt time.Time // none expires before
}

func (all *approvals) apply(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.ApprovalAsked:
		if all.byID == nil {
			all.byID = map[string]*ApprovalRequest{}
		}
		all.byID[e.ID] = &ApprovalRequest{ApprovalAsked: e, Asked: at}
	case events.ApprovalDecided:
		if request := all.byID[e.ID]; request != nil {
			request.Decision = &e
			request.Expires = e.Expires
		}
	case events.ApprovalUsed:
		if request := all.byID[e.Approval.ID]; request != nil {
			request.UsedBy = e.ID
		}
	case events.ApprovalReturned:
		if request := all.byID[e.Approval.ID]; request != nil && request.UsedBy == e.ID {
			request.UsedBy = ""
		}
	case events.HubRestored, events.LossDetected:
		all.byID = nil // the events that are lost may have spent any of them
	}
	all.forgetExpired(at)
}

func (all *approvals) forgetExpired(now time.Time) {
	if now.Before(all.forgetAt) {
		return
	}
	all.forgetAt = now.Add(time.Minute)
	for id, request := range all.byID {
		if !now.Before(request.Expires) {
			delete(all.byID, id)
		}
	}
}

// ApprovalRequest returns the request with an id, and whether there is one that has not expired.
func (s *State) ApprovalRequest(id string, now time.Time) (ApprovalRequest, bool) {
	request := s.approvals.byID[id]
	if request == nil || !now.Before(request.Expires) {
		return ApprovalRequest{}, false
	}
	return *request, true
}

// ApprovalRequests returns the requests that have not expired, newest first.
func (s *State) ApprovalRequests(now time.Time) (found []ApprovalRequest) {
	for _, request := range s.approvals.byID {
		if now.Before(request.Expires) {
			found = append(found, *request)
		}
	}
	slices.SortFunc(found, func(a, b ApprovalRequest) int { return cmp.Or(b.Asked.Compare(a.Asked), cmp.Compare(b.ID, a.ID)) })
	return found
}

// ApprovalState returns where a request stands.
func (s *State) ApprovalState(request ApprovalRequest, now time.Time) ApprovalState {
	switch {
	case request.UsedBy != "":
		return ApprovalUsed
	case !now.Before(request.Expires):
		return ApprovalExpired
	case request.Decision == nil:
		return ApprovalWaiting
	case !request.Decision.Approved:
		return ApprovalDenied
	case s.CheckApprover(request.Decision.Approver, request.ApprovalAsked, now) != nil:
		return ApprovalLapsed
	}
	return ApprovalApproved
}

// ApprovalFor returns the request that a repeat with this binding joins. There can be several, since an
// approval may come back after it has lapsed or been spent. A denial then comes first, and one that waits last.
func (s *State) ApprovalFor(binding string, now time.Time) (ApprovalRequest, bool) {
	for _, state := range []ApprovalState{ApprovalDenied, ApprovalApproved, ApprovalWaiting} {
		for _, request := range s.approvals.byID {
			if request.Binding == binding && s.ApprovalState(*request, now) == state {
				return *request, true
			}
		}
	}
	return ApprovalRequest{}, false
}

// RoomForApproval refuses a new request of a person who has too many open.
func (s *State) RoomForApproval(personID string, now time.Time) *Refusal {
	open := 0
	for _, request := range s.approvals.byID {
		if request.Person.ID != personID {
			continue
		}
		if state := s.ApprovalState(*request, now); state == ApprovalWaiting || state == ApprovalApproved {
			open++
		}
	}
	if open < MaxOpenApprovals {
		return nil
	}
	const message = "This needs a second person's approval, and you are at the limit of %d open requests. " +
		"Room comes back as they are used, denied or expire."
	return Unsent(events.PermissionDenied, message, MaxOpenApprovals).because(CauseNeedsApproval, "too many requests for approval are open")
}

// CheckApprover returns why a person may not decide a request, or nil.
func (s *State) CheckApprover(approver events.Ref, request events.ApprovalAsked, now time.Time) error {
	j := s.judgment(Request{Call: Call{Caller: Caller{Person: approver}}, Time: now, AnyToken: true})
	if approver.ID == request.Person.ID {
		return errors.New("nobody decides their own request")
	}
	if refusal := j.firstRefusal(aboutCaller); refusal != nil {
		return fmt.Errorf("%s cannot decide it: %s", approver.Name, refusal.Reason)
	}
	if j.role == nil || Key(j.role.Name) != Key(request.Approvers) {
		return fmt.Errorf("only someone of the Hub role '%s' decides it", request.Approvers)
	}
	for _, id := range request.Sites {
		j.site = s.SiteByID(id)
		if j.firstRefusal(aboutGrant) != nil {
			return fmt.Errorf("the Hub role '%s' does not hold the MCP grant at every site of the request", request.Approvers)
		}
	}
	return nil
}

// Sight is how much of a request for approval a person may see.
type Sight int

// The degrees of sight.
const (
	SeesNothing Sight = iota
	SeesLogged        // what the audit trail has
	SeesAll
)

// SightOf shows all of a request to whoever made it or may decide it.
func (s *State) SightOf(viewer events.Ref, request ApprovalRequest, now time.Time) Sight {
	person := s.PersonByID(viewer.ID)
	switch {
	case person == nil:
		return SeesNothing
	case viewer.ID == request.Person.ID, s.CheckApprover(viewer, request.ApprovalAsked, now) == nil:
		return SeesAll
	case person.Console == events.Administrator, person.Console == events.Auditor:
		return SeesLogged
	}
	return SeesNothing
}

// WaitingFor counts the requests that a person could decide now.
func (s *State) WaitingFor(approver events.Ref, now time.Time) (waiting int) {
	for _, request := range s.approvals.byID {
		if request.Decision == nil && now.Before(request.Expires) && s.CheckApprover(approver, request.ApprovalAsked, now) == nil {
			waiting++
		}
	}
	return waiting
}

// HasApprover reports whether anyone may decide a request.
func (s *State) HasApprover(request events.ApprovalAsked, now time.Time) bool {
	for _, person := range s.peopleByID {
		if Key(person.Role) == Key(request.Approvers) && s.CheckApprover(person.Ref, request, now) == nil {
			return true
		}
	}
	return false
}

// AsksForApproval reports whether any of a role's rules does. The role may be nil.
func (r *Role) AsksForApproval() bool {
	return r != nil && slices.ContainsFunc(r.Rules, func(rule events.Rule) bool { return rule.Effect == string(rules.Approve) })
}

// Approves reports whether any role's rules name this Hub role as their approvers.
func (s *State) Approves(role string) bool {
	names := func(rule events.Rule) bool {
		return rule.Effect == string(rules.Approve) && Key(rule.Approvers) == Key(role)
	}
	for _, other := range s.roles {
		if slices.ContainsFunc(other.Rules, names) {
			return true
		}
	}
	return false
}

// approvedAs returns the role in which the call's approval holds at its site, or "". Every
// statement passes here, so an approver who loses the role or the grant stops what is not yet sent.
func (j *judgment) approvedAs() string {
	if j.Approved == nil || !j.hasTool || j.Approved.Definitions[j.site.ID] != j.tool.Definition {
		return ""
	}
	atSite := events.ApprovalAsked{Call: events.Call{Person: j.Caller.Person}, Approvers: j.Approved.Role, Sites: []string{j.site.ID}}
	if j.state.CheckApprover(j.Approved.Approver, atSite, j.Time) != nil {
		return ""
	}
	return j.Approved.Role
}
