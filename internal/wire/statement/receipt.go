package statement

import "crypto/ed25519"

// Fate is what became of a call that may change something.
type Fate string

// The fates that a site can vouch for.
const (
	Ran       Fate = "ran"
	DidNotRun Fate = "did not run"
	Unknown   Fate = "unknown"
)

// Receipt is a site's word for what became of one call. It is logged, so it
// holds neither the arguments nor the answer.
type Receipt struct {
	Site     string `json:"iss"`
	Call     string `json:"call"`
	Journal  string `json:"journal"`
	Fate     Fate   `json:"fate"`
	Outcome  string `json:"outcome,omitzero"` // of a call that ran: done or error
	IssuedAt Date   `json:"iat"`
	Deed            // none from an older connector, or for a call that the site has no record of
}

// Deed is what a call asked a site to do.
type Deed struct {
	Tool      string `json:"tool,omitzero"`
	Arguments string `json:"arguments,omitzero"` // their SaltedDigest
}

// Deed returns what the receipt of the statement's call is to name. Without a Salt that is nothing, because
// whoever reads the hub's log could test guesses of a masked secret against a plain digest.
func (s *Statement) Deed() Deed {
	if s.Salt == "" {
		return Deed{}
	}
	return Deed{Tool: s.Tool, Arguments: SaltedDigest(s.Salt, s.Arguments)}
}

// SaltedDigest hides the Digest of a call's arguments from those who lack the salt.
func SaltedDigest(salt, digest string) string { return Digest([]byte(salt + " " + digest)) }

// Sign returns r as a JWT.
func (r Receipt) Sign(site ed25519.PrivateKey) (string, error) {
	return sign(typeReceipt, "", site, r)
}

// VerifyReceipt returns the receipt in token if the site's key signed it.
func VerifyReceipt(token string, site ed25519.PublicKey) (Receipt, error) {
	return verify[Receipt](typeReceipt, site, token)
}
