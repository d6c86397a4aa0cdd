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
// holds nothing of the arguments or the answer.
type Receipt struct {
	Site     string `json:"iss"`
	Call     string `json:"call"`
	Journal  string `json:"journal"`
	Fate     Fate   `json:"fate"`
	Outcome  string `json:"outcome,omitzero"` // of a call that ran: done or error
	IssuedAt Date   `json:"iat"`
}

// Sign returns r as a JWT.
func (r Receipt) Sign(site ed25519.PrivateKey) (string, error) {
	return sign(typeReceipt, "", site, r)
}

// VerifyReceipt returns the receipt in token if the site's key signed it.
func VerifyReceipt(token string, site ed25519.PublicKey) (Receipt, error) {
	return verify[Receipt](typeReceipt, site, token)
}
