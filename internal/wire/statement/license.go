package statement

import "crypto/ed25519"

// License limits how many sites a hub may register, and may require check-ins.
type License struct {
	ID              string `json:"jti"`
	IssuedAt        Date   `json:"iat"`
	Sites           int    `json:"sites"`
	CheckInURL      string `json:"checkInUrl,omitzero"`
	IntervalSeconds int    `json:"intervalSeconds,omitzero"`
	GraceSeconds    int    `json:"graceSeconds,omitzero"`
}

// Sign returns l as a JWT.
func (l License) Sign(issuer ed25519.PrivateKey) (string, error) {
	return sign(typeLicense, "", issuer, l)
}

// VerifyLicense returns the licence in token if issuer signed it.
func VerifyLicense(token string, issuer ed25519.PublicKey) (License, error) {
	return verify[License](typeLicense, issuer, token)
}
