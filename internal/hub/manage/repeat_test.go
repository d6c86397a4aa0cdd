package manage

import (
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

func TestARepeatShowsASecretOnlyWhileItCouldBeMadeAndUsed(t *testing.T) {
	anHour := func() *Issued { return &Issued{ID: "id", Secret: "secret", Expires: noon.Add(time.Hour)} }
	tokenForAna := func(after time.Duration) ledger.Decision {
		return func(s *projections.State) ([]events.Body, error) {
			by := events.ByPerson(s.Person("root").Ref, "")
			return issueTokenOnce(by, TokenRequest{Person: "ana"}, anHour(), noon.Add(after))(s)
		}
	}
	invitation := func(after time.Duration) ledger.Decision {
		return inviteOnce(InvitationRequest{Tag: "East"}, anHour(), noon.Add(after))
	}
	issue := tokenForAna(0)
	invite := invitation(0)
	promoteAna := ChangePerson(PersonEntry{Name: "ana", Console: new("administrator")})
	demoteRoot := ChangePerson(PersonEntry{Name: "root", Console: new("auditor")})
	check(t, map[string]rule{
		"the first makes a token":       {when: issue, then: "TokenIssued"},
		"a repeat makes no token":       {given: given(issue), when: issue},
		"a former administrator":        {given: given(issue, promoteAna, demoteRoot), when: issue, kind: Forbidden, then: "only an"},
		"a revoked token":               {given: given(issue, RevokeToken("id")), when: issue, kind: Conflict, then: "revoked"},
		"a removed person's token":      {given: given(issue, RemovePerson("ana")), when: issue, kind: Conflict, then: "its person"},
		"an expired token":              {given: given(issue), when: tokenForAna(time.Hour), kind: Conflict, then: "expired"},
		"the first makes an invitation": {when: invite, then: "InvitationIssued"},
		"a repeat makes no invitation":  {given: given(invite), when: invite},
		"a revoked invitation":          {given: given(invite, RevokeInvitation("id")), when: invite, kind: Conflict, then: "revoked"},
		"an expired invitation":         {given: given(invite), when: invitation(time.Hour), kind: Conflict, then: "expired"},
	})
}
