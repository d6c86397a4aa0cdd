package admin

import (
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// TokenView is a token without its secret.
type TokenView struct {
	ID       string                      `json:"id"`
	Name     string                      `json:"name,omitzero"`
	Person   string                      `json:"person"`
	Access   events.Access               `json:"access"`
	Issued   time.Time                   `json:"issued"`
	Expires  time.Time                   `json:"expires,omitzero"`
	LastUsed time.Time                   `json:"lastUsed,omitzero"`
	State    projections.CredentialState `json:"state"`
	Reason   string                      `json:"reason,omitzero"` // for which it is suspended
}

// ViewToken describes a token as of now.
func ViewToken(s *projections.State, t *projections.Token, uses ledger.Uses) TokenView {
	view := TokenView{
		ID: t.Token, Name: t.Name, Person: t.Person.Name, Access: t.Access, Issued: t.Issued, Expires: t.Expires, LastUsed: uses[t.Token],
	}
	view.State, view.Reason = s.TokenState(t, time.Now())
	return view
}

// listTokens lists the tokens of the people that the hub has.
func (a *Admin) listTokens(r Request) (views []TokenView, _ error) {
	uses, err := a.Ledger.LastUses(r.Context())
	if err != nil {
		return nil, err
	}
	a.Ledger.View(func(s *projections.State) {
		for _, t := range s.Tokens() {
			if s.PersonByID(t.Person.ID) != nil {
				views = append(views, ViewToken(s, t, uses))
			}
		}
	})
	return views, nil
}

// InvitationView is an invitation without its secret.
type InvitationView struct {
	ID      string                      `json:"id"`
	Label   string                      `json:"label,omitzero"`
	Tag     string                      `json:"tag,omitzero"`
	Uses    int                         `json:"uses"`
	Used    int                         `json:"used"`
	Expires time.Time                   `json:"expires"`
	State   projections.CredentialState `json:"state"`

	RegisteredOnly bool `json:"registeredOnly,omitzero"`
}

// ViewInvitations lists the invitations.
func ViewInvitations(s *projections.State) (views []InvitationView) {
	now := time.Now()
	for _, i := range s.Invitations() {
		views = append(views, InvitationView{
			ID: i.Invitation, Label: i.Site.Name, Tag: i.Tag, Uses: i.Uses, Used: s.Uses(i), Expires: i.Expires,
			State: s.InvitationState(i, now), RegisteredOnly: i.RegisteredOnly,
		})
	}
	return views
}
