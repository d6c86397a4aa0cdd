package manage

import (
	"strings"
	"time"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// MaxReason is the most characters that an approver's reason may have.
const MaxReason = 500

// A Verdict is an approver's answer to a request for approval.
type Verdict struct {
	Request  string // its id
	Approver events.Ref
	Approved bool
	Reason   string
}

// FindApproval returns a request for approval. To someone who may not see it, it looks like one that does not exist.
func FindApproval(s *projections.State, viewer events.Ref, id string, now time.Time) (projections.ApprovalRequest, error) {
	request, found := s.ApprovalRequest(projections.Key(id), now)
	if !found || s.SightOf(viewer, request, now) == projections.SeesNothing {
		return projections.ApprovalRequest{}, refuse(NotFound, "there is no request %.100q that you may see, or it has expired", id)
	}
	return request, nil
}

// DecideApproval is a decision for the approvals stream.
func DecideApproval(verdict Verdict, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		request, err := FindApproval(s, verdict.Approver, verdict.Request, now)
		if err != nil {
			return nil, err
		}
		if err := s.CheckApprover(verdict.Approver, request.ApprovalAsked, now); err != nil {
			return nil, refuse(Forbidden, "%v", err)
		}
		if earlier := request.Decision; earlier != nil {
			if earlier.Approver.ID == verdict.Approver.ID && earlier.Approved == verdict.Approved {
				return nil, nil // a repeat must not renew the hour
			}
			return nil, refuse(Conflict, "%s has already %s it", earlier.Approver.Name, earlier.Verb())
		}

		reason := strings.Join(strings.Fields(verdict.Reason), " ")
		switch {
		case reason == "" && !verdict.Approved:
			return nil, invalid("reason must be given with a denial; %s is told it", request.Person.Name)
		case utf8.RuneCountInString(reason) > MaxReason:
			return nil, invalid("reason is past the limit of %d characters", MaxReason)
		case strings.ContainsFunc(reason, isUnreadable):
			return nil, invalid("reason must hold no control character or broken text")
		}
		return []events.Body{events.ApprovalDecided{
			Call: request.Call, Approver: verdict.Approver, Approved: verdict.Approved, Reason: reason,
			Expires: projections.ApprovalEnd(now),
		}}, nil
	}
}
