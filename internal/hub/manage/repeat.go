package manage

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"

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

func errRevokedSince(kind string) error {
	return refuse(Conflict, "this was sent before, and its %s has since been revoked; send it again for a new one", kind)
}
