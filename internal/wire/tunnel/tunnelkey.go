package tunnel

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
)

// A tunnel key is a secret that only the two ends of one tunnel have. Each sends the other
// a share, which is a fresh X25519 public key, in a message that the handshake's signatures cover.

const tunnelKeySize = 32

// Renewal replaces the tunnel key after Keys. The hub's share is new and the site's stays, so it needs no reply.
type Renewal struct {
	KeyShare  []byte `json:"keyShare"`
	Signature []byte `json:"signature"` // by the new statement key
}

func (Renewal) kind() kind { return kindRenewal }

func newShare() *ecdh.PrivateKey {
	share, _ := ecdh.X25519().GenerateKey(nil) // the system's randomness does not fail
	return share
}

// agree works out the tunnel key from one side's private share and the other's public one.
func agree(own *ecdh.PrivateKey, theirs []byte, nonce string) ([]byte, error) {
	public, err := ecdh.X25519().NewPublicKey(theirs)
	if err != nil {
		return nil, fmt.Errorf("the keyShare is not an X25519 public key: %w", err)
	}
	secret, err := own.ECDH(public)
	if err != nil {
		return nil, fmt.Errorf("the keyShare gives no secret: %w", err)
	}
	return hkdf.Key(sha256.New, secret, []byte(nonce), "sitehub tunnel key", tunnelKeySize)
}

// Renew is the hub's half of a renewal. It returns the message for the site, and the new tunnel key.
func Renew(nonce string, siteShare []byte, statementKey ed25519.PrivateKey) (Renewal, []byte, error) {
	own := newShare()
	renewal := Renewal{KeyShare: own.PublicKey().Bytes()}
	renewal.Signature = ed25519.Sign(statementKey, renewal.signed(nonce))
	key, err := agree(own, siteShare, nonce)
	return renewal, key, err
}

// Accept is the site's half of a renewal. own is the Share of its handshake.
func (r Renewal) Accept(nonce string, own *ecdh.PrivateKey, statementKey ed25519.PublicKey) ([]byte, error) {
	if own == nil {
		return nil, errors.New("the hub renewed a tunnel key, and none was agreed")
	}
	if !verifies(statementKey, r.signed(nonce), r.Signature) {
		return nil, errors.New("the hub's signature of the new tunnel key does not verify")
	}
	return agree(own, r.KeyShare, nonce)
}

func (r Renewal) signed(nonce string) []byte {
	return signed("renewal", nonce+" "+base64.StdEncoding.EncodeToString(r.KeyShare))
}
