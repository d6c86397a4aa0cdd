package manage

import (
	"cmp"
	"crypto/rand"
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
func NewID() string { return strings.ToLower(rand.Text()[:idLength]) }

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

// InvitationRequest asks for an invitation for the site with Label, or for Uses sites of Tag.
type InvitationRequest struct {
	Label            string `json:"label,omitzero"`
	Tag              string `json:"tag,omitzero"`
	Uses             int    `json:"uses,omitzero"`
	RegisteredOnly   bool   `json:"registeredOnly,omitzero"` // for a tag: make no new site
	ExpiresInSeconds int64  `json:"expiresInSeconds,omitzero"`
	// RepeatKey, if set, makes a repeat of the request return the same invitation. It must be hard to guess.
	RepeatKey string `json:"-"`
}

const defaultInvitationSeconds = 7 * 24 * 3600

// Invite makes an invitation.
func (h *Hub) Invite(by events.Cause, request InvitationRequest) (Issued, error) {
	now := time.Now()
	expires, err := expiry(now, cmp.Or(request.ExpiresInSeconds, defaultInvitationSeconds))
	if err != nil {
		return Issued{}, err
	}
	id, secret := h.newCredential("invitation", by, request.RepeatKey)
	issued := Issued{ID: id, Secret: tunnel.NewInvitation(secret, h.Keys.HubID), Expires: expires}
	_, err = h.Ledger.Change(events.Credentials, by, inviteOnce(request, &issued, now))
	return issued, err
}

func invite(request InvitationRequest, issued Issued) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		uses := cmp.Or(request.Uses, 1)
		tag, tagExists := s.Tag(request.Tag)
		site := s.Site(request.Label)
		switch {
		case (request.Label == "") == (request.Tag == ""):
			return nil, invalid("an invitation is for one site's label, or for a tag")
		case uses < 1 || request.Label != "" && uses > 1:
			return nil, invalid("uses must be 1 or more, and goes with a tag")
		case request.RegisteredOnly && request.Tag == "":
			return nil, invalid("registeredOnly goes with a tag")
		case request.Tag != "" && !tagExists:
			return nil, missing("tag", request.Tag)
		case request.Label != "" && site == nil:
			return nil, refuse(NotFound, "there is no site %.100q; register it first with `hub site add`", request.Label)
		}
		invitation := events.InvitationIssued{
			Invitation: issued.ID, Hash: projections.HashSecret(issued.Secret), Tag: tag, Uses: uses, Expires: issued.Expires,
			RegisteredOnly: request.RegisteredOnly,
		}
		if site != nil {
			invitation.Site = site.Ref
		}
		return []events.Body{invitation}, nil
	}
}

// RevokeInvitation is a decision for the credentials stream.
func RevokeInvitation(id string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		switch invitation := s.Invitation(projections.Key(id)); {
		case invitation == nil:
			return nil, refuse(NotFound, "no invitation has that id; `hub invitations list` gives the ids")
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
