package manage

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// The lengths of a credential's id and of its secret, in base 32.
const (
	idLength     = 12
	secretLength = 26
)

// newCredential returns the id and the secret of a token or invitation. They follow from
// the repeatKey if there is one, so that any node can answer a repeat with no secret stored.
func (h *Hub) newCredential(kind string, by events.Cause, repeatKey string) (id, secret string) {
	if repeatKey == "" {
		return NewID(), rand.Text()
	}
	mac := h.Keys.MAC("new "+kind, []byte(by.ID+"\x00"+repeatKey))
	derive := func(part string) string {
		sum := sha256.Sum256([]byte(part + mac))
		return base32.StdEncoding.EncodeToString(sum[:])
	}
	return strings.ToLower(derive("id")[:idLength]), derive("secret")[:secretLength]
}

// HasInvited reports whether a request with this RepeatKey has already made its invitation.
func (h *Hub) HasInvited(by events.Cause, repeatKey string) bool {
	id, _ := h.newCredential("invitation", by, repeatKey)
	return ledger.Get(h.Ledger, func(s *projections.State) bool { return s.Invitation(id) != nil })
}

// issueTokenOnce answers a repeat only if the token has not ended, and the asker could still make it.
// It then sets when the token expires.
func issueTokenOnce(by events.Cause, request TokenRequest, issued *Issued, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		earlier := s.Token(issued.ID)
		switch {
		case earlier == nil:
			return issueToken(by, request, *issued, now)(s)
		case earlier.Person.ID != by.ID && !administers(s, by):
			return nil, errNotOwnToken()
		case earlier.Revoked:
			return nil, errEndedSince("token", "been revoked")
		case s.PersonByID(earlier.Person.ID) == nil:
			return nil, errEndedSince("token", "lost its person")
		case hasExpired(earlier.Expires, now):
			return nil, errEndedSince("token", "expired")
		}
		issued.Expires = earlier.Expires
		return nil, nil
	}
}

// inviteOnce answers a repeat only if the invitation still works. It then sets when the invitation expires.
func inviteOnce(request InvitationRequest, issued *Issued, now time.Time) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		earlier := s.Invitation(issued.ID)
		switch {
		case earlier == nil:
			return invite(request, *issued)(s)
		case earlier.Revoked:
			return nil, errEndedSince("invitation", "been revoked")
		case hasExpired(earlier.Expires, now):
			return nil, errEndedSince("invitation", "expired")
		case s.Uses(earlier) >= earlier.Uses:
			return nil, errEndedSince("invitation", "been used up")
		}
		issued.Expires = earlier.Expires
		return nil, nil
	}
}

func hasExpired(expires, now time.Time) bool { return !expires.IsZero() && !now.Before(expires) }

func errEndedSince(kind, how string) error {
	return refuse(Conflict, "this was sent before, and its %s has since %s; send it again for a new one", kind, how)
}
