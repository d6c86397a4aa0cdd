package tunnel

import (
	"crypto/ed25519"
	"encoding/base64"
)

// KeyChangePath is the hub's route for a KeyChange.
const KeyChangePath = "/api/v1/key-change"

// A KeyChange replaces a site's key on the word of the key that it has. It holds no secret, and repeating it is harmless.
type KeyChange struct {
	Site         string            `json:"site"`
	PublicKey    ed25519.PublicKey `json:"publicKey"`    // the new one
	Signature    []byte            `json:"signature"`    // by the new key
	OldSignature []byte            `json:"oldSignature"` // by the key that it replaces
}

// NewKeyChange signs the change from one key to another with both.
func NewKeyChange(site string, from, to ed25519.PrivateKey) KeyChange {
	change := KeyChange{Site: site, PublicKey: to.Public().(ed25519.PublicKey)}
	change.Signature = ed25519.Sign(to, change.signed("new key"))
	change.OldSignature = ed25519.Sign(from, change.signed("old key"))
	return change
}

func (c KeyChange) signed(side string) []byte {
	return signed(side, c.Site+" "+base64.StdEncoding.EncodeToString(c.PublicKey))
}

// Verifies reports whether the change was signed with the new key in it.
func (c KeyChange) Verifies() bool { return verifies(c.PublicKey, c.signed("new key"), c.Signature) }

// Replaces reports whether the change was signed with an earlier key.
func (c KeyChange) Replaces(old ed25519.PublicKey) bool {
	return verifies(old, c.signed("old key"), c.OldSignature)
}

// RotateKey asks a site for a KeyChange, where both sides have CapabilityKeyRotation.
type RotateKey struct {
	// Key is the digest of the key to replace, so that a request which comes late rotates nothing.
	Key string `json:"key"`
}

// KeyProof keeps a tunnel open after a KeyChange, by showing that the new key is at its far end.
type KeyProof struct {
	PublicKey ed25519.PublicKey `json:"publicKey"`
	Signature []byte            `json:"signature"`
}

// NewKeyProof signs what the handshake of the tunnel with a nonce did.
func NewKeyProof(key ed25519.PrivateKey, nonce string) KeyProof {
	return KeyProof{PublicKey: key.Public().(ed25519.PublicKey), Signature: ed25519.Sign(key, signed("site", nonce))}
}

// Verifies reports whether the proof is for the tunnel with a nonce.
func (p KeyProof) Verifies(nonce string) bool {
	return verifies(p.PublicKey, signed("site", nonce), p.Signature)
}
