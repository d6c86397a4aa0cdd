package statement

import "crypto/ed25519"

// Certificate is the root key's word for one numbered set of working keys.
type Certificate struct {
	Number    int               `json:"number"`
	IssuedAt  Date              `json:"iat"`
	Statement ed25519.PublicKey `json:"statementKey"`
	Seal      ed25519.PublicKey `json:"sealKey"`
	Node      ed25519.PublicKey `json:"nodeKey"`
}

// Sign returns c as a JWT.
func (c Certificate) Sign(root ed25519.PrivateKey) (string, error) {
	return sign(typeCertificate, "", root, c)
}

// VerifyCertificate returns the certificate in token if root signed it.
func VerifyCertificate(token string, root ed25519.PublicKey) (Certificate, error) {
	return verify[Certificate](typeCertificate, root, token)
}
