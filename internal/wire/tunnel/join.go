package tunnel

import (
	"crypto/ed25519"
	"errors"
	"regexp"
	"strings"
)

// The hub's routes for sites.
const (
	Path     = "/tunnel"
	JoinPath = "/api/v1/join"
)

// JoinRequest registers a site's public key.
type JoinRequest struct {
	Invitation string            `json:"invitation"`
	PublicKey  ed25519.PublicKey `json:"publicKey"`
	Label      string            `json:"label,omitzero"`
	Signature  []byte            `json:"signature"` // of Signed, by the new key
}

// Signed is what a joining site signs to show that the key is its own.
func (r *JoinRequest) Signed() []byte { return signed("join", r.Invitation) }

// Verifies reports whether the request was signed with the key in it.
func (r *JoinRequest) Verifies() bool { return verifies(r.PublicKey, r.Signed(), r.Signature) }

// JoinResponse tells a site who it is and whom to trust.
type JoinResponse struct {
	Site    string            `json:"site"`
	Label   string            `json:"label"`
	RootKey ed25519.PublicKey `json:"rootKey"`
}

var invitationForm = regexp.MustCompile(`^shi_[A-Z2-7]{26}\.([A-Za-z0-9_-]{43})$`)

// NewInvitation joins a secret from rand.Text and the fingerprint of the hub's root key.
func NewInvitation(secret, hubID string) string { return "shi_" + secret + "." + hubID }

// InvitingHub returns the fingerprint in an invitation.
func InvitingHub(invitation string) (string, error) {
	parts := invitationForm.FindStringSubmatch(strings.TrimSpace(invitation))
	if parts == nil {
		return "", errors.New("that is not a whole invitation: one starts with shi_ and has 74 characters; `hub invite` prints it")
	}
	return parts[1], nil
}
