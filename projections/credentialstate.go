package projections

import "time"

// CredentialState says whether a token or an invitation works.
type CredentialState string

// Only an active one works, and only a suspended one may work again.
const (
	CredentialActive      CredentialState = "active"
	CredentialSuspended   CredentialState = "suspended"
	CredentialRevoked     CredentialState = "revoked"
	CredentialExpired     CredentialState = "expired"
	CredentialUsed        CredentialState = "used"
	CredentialSiteRemoved CredentialState = "site removed"
)

// TokenState goes by the check that a request gets. For a suspended token it also returns the reason.
func (s *State) TokenState(t *Token, now time.Time) (state CredentialState, reason string) {
	refusal := s.CheckCaller(t.Caller(), now)
	switch {
	case refusal == nil:
		return CredentialActive, ""
	case t.Revoked || s.PersonByID(t.Person.ID) == nil:
		return CredentialRevoked, ""
	case hasExpired(t.Expires, now):
		return CredentialExpired, ""
	}
	return CredentialSuspended, refusal.Error()
}

// InvitationState says whether a site could join with an invitation.
func (s *State) InvitationState(i *Invitation, now time.Time) CredentialState {
	switch {
	case s.Uses(i) >= i.Uses:
		return CredentialUsed
	case i.Revoked:
		return CredentialRevoked
	case i.Tag == "" && s.SiteByID(i.Site.ID) == nil:
		return CredentialSiteRemoved
	case hasExpired(i.Expires, now):
		return CredentialExpired
	}
	return CredentialActive
}
