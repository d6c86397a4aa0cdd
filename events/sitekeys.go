package events

import "crypto/ed25519"

// The events of the directory stream by which a site's key is replaced without an invitation.
type (
	// KeyRotationAsked has the hub ask a site for a new key, whenever it is connected, until it has one.
	KeyRotationAsked struct {
		fact
		Site Ref `json:"site"`
	}
	// SiteKeyRotated replaces a site's key. Its tunnel stays open.
	SiteKeyRotated struct {
		fact
		Site      Ref               `json:"site"`
		PublicKey ed25519.PublicKey `json:"publicKey"`
		// OldSignature is the word of the key before, by which an auditor knows that the site chose this one.
		OldSignature []byte `json:"oldSignature"`
	}
)
