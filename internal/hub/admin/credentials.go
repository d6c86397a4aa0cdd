package admin

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Issued is a new token or invitation. The hub keeps only the hash of its secret.
type Issued struct {
	ID      string    `json:"id"`
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires,omitzero"`
}

// NewID returns an id for a token or invitation, short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// TokenRequest asks for a token. Without ExpiresInSeconds it never expires.
type TokenRequest struct {
	Person           string        `json:"person"`
	Access           events.Access `json:"access,omitzero"`
	ExpiresInSeconds int64         `json:"expiresInSeconds,omitzero"`
	// Vouched holds the token to the maximum age of its person's single sign-on.
	Vouched bool `json:"-"`
}

const maxLifeSeconds = 100 * 365 * 24 * 3600

func expiry(now time.Time, seconds int64) (time.Time, error) {
	switch {
	case seconds < 0 || seconds > maxLifeSeconds:
		return time.Time{}, invalid("expiresInSeconds must be 1 second to 100 years")
	case seconds == 0:
		return time.Time{}, nil
	}
	return now.UTC().Add(time.Duration(seconds) * time.Second).Truncate(time.Millisecond), nil
}

// The prefixes that tell the tokens for /mcp from those for the API.
const (
	TokenPrefix      = "sht_"
	adminTokenPrefix = "shadmin_"
)

// IssueToken makes a token for a person.
func (a *Admin) IssueToken(by events.Cause, request TokenRequest) (Issued, error) {
	access := cmp.Or(request.Access, events.ReadOnly)
	if !slices.Contains([]events.Access{events.ReadOnly, events.ReadWrite, events.AdminAccess}, access) {
		return Issued{}, invalid("access must be read-only, read-write or admin")
	}
	expires, err := expiry(time.Now(), request.ExpiresInSeconds)
	if err != nil {
		return Issued{}, err
	}
	issued := Issued{ID: NewID(), Secret: TokenPrefix + rand.Text(), Expires: expires}
	if access == events.AdminAccess {
		issued.Secret = adminTokenPrefix + rand.Text()
	}
	_, err = a.Ledger.Change(events.Credentials, by, func(s *projections.State) ([]events.Body, error) {
		person := s.Person(request.Person)
		if person == nil {
			return nil, missing("person", request.Person)
		}
		if access == events.AdminAccess && person.Console == "" {
			return nil, invalid("%s has no console role, so an admin token would open nothing; see `hub person set --console`", person.Name)
		}
		return []events.Body{events.TokenIssued{
			Token: issued.ID, Hash: projections.HashSecret(issued.Secret), Person: person.Ref, Access: access, Expires: expires, Vouched: request.Vouched,
		}}, nil
	})
	return issued, err
}

// RevokeToken is a decision for the credentials stream.
func RevokeToken(id string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		switch token := s.Token(projections.Key(id)); {
		case token == nil:
			return nil, problem(http.StatusNotFound, "no token has that id; `hub token list` gives the ids") // it may be a secret, so it is not repeated
		case token.Revoked:
			return nil, nil
		default:
			return []events.Body{events.TokenRevoked{Token: token.Token}}, nil
		}
	}
}

// InvitationRequest asks for an invitation for the site with Label, or for Uses sites of Tag.
type InvitationRequest struct {
	Label            string `json:"label,omitzero"`
	Tag              string `json:"tag,omitzero"`
	Uses             int    `json:"uses,omitzero"`
	ExpiresInSeconds int64  `json:"expiresInSeconds,omitzero"`
}

const defaultInvitationSeconds = 7 * 24 * 3600

// Invite makes an invitation.
func (a *Admin) Invite(by events.Cause, request InvitationRequest) (Issued, error) {
	uses := cmp.Or(request.Uses, 1)
	switch {
	case (request.Label == "") == (request.Tag == ""):
		return Issued{}, invalid("an invitation is for one site's label, or for a tag")
	case uses < 1 || request.Label != "" && uses > 1:
		return Issued{}, invalid("uses must be 1 or more, and goes with a tag")
	}
	expires, err := expiry(time.Now(), cmp.Or(request.ExpiresInSeconds, defaultInvitationSeconds))
	if err != nil {
		return Issued{}, err
	}
	issued := Issued{ID: NewID(), Secret: tunnel.NewInvitation(rand.Text(), a.Keys.HubID), Expires: expires}
	_, err = a.Ledger.Change(events.Credentials, by, func(s *projections.State) ([]events.Body, error) {
		invitation := events.InvitationIssued{Invitation: issued.ID, Hash: projections.HashSecret(issued.Secret), Uses: uses, Expires: expires}
		if request.Label == "" {
			if invitation.Tag, _ = s.Tag(request.Tag); invitation.Tag == "" {
				return nil, missing("tag", request.Tag)
			}
		} else if invitation.Site = s.SiteRef(request.Label); invitation.Site.ID == "" {
			return nil, problem(http.StatusNotFound, "there is no site %.100q; register it first with `hub site add`", request.Label)
		}
		return []events.Body{invitation}, nil
	})
	return issued, err
}

// RevokeInvitation is a decision for the credentials stream.
func RevokeInvitation(id string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		switch invitation := s.Invitation(projections.Key(id)); {
		case invitation == nil:
			return nil, problem(http.StatusNotFound, "no invitation has that id; `hub invitations list` gives the ids")
		case invitation.Revoked:
			return nil, nil
		default:
			return []events.Body{events.InvitationRevoked{Invitation: invitation.Invitation}}, nil
		}
	}
}

// RevokeEverything ends every token and invitation. It is a decision for the credentials stream.
func RevokeEverything(s *projections.State) (facts []events.Body, _ error) {
	for _, token := range s.Tokens() {
		if !token.Revoked {
			facts = append(facts, events.TokenRevoked{Token: token.Token})
		}
	}
	for _, invitation := range s.Invitations() {
		if !invitation.Revoked {
			facts = append(facts, events.InvitationRevoked{Invitation: invitation.Invitation})
		}
	}
	return facts, nil
}
