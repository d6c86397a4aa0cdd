// Package statement signs and verifies everything that Sitehub vouches for as
// a JWT: statements, key certificates, receipts and licences. It is the only
// package that uses jwx.
package statement

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jws"

	"sitehub/internal/rawjson"
)

// Each kind of token has its own typ header, so that none passes for another.
const (
	typeStatement   = "sitehub-statement+jwt"
	typeCertificate = "sitehub-keys+jwt"
	typeReceipt     = "sitehub-receipt+jwt"
	typeLicense     = "sitehub-license+jwt"
)

// ErrSignature is returned for a token that the expected key did not sign.
var ErrSignature = errors.New("its signature does not verify")

// The compact form is put together here, around jwx's EdDSA. jws.Sign and
// jws.Verify do the same for any header, at half the cost of the signature again.
var (
	signer, _   = jws.NewSigner(jwa.EdDSA) // built in, so there is no error
	verifier, _ = jws.NewVerifier(jwa.EdDSA)
	encoding    = base64.RawURLEncoding.Strict()
)

type header struct {
	Algorithm jwa.SignatureAlgorithm `json:"alg"`
	KeyID     string                 `json:"kid,omitzero"`
	Type      string                 `json:"typ"`
}

func sign[Claims any](typ, keyID string, key ed25519.PrivateKey, claims Claims) (string, error) {
	token := unsigned(header{jwa.EdDSA, keyID, typ}, claims)
	signature, err := signer.Sign(token, key)
	return withSignature(token, signature), err
}

func unsigned[Claims any](h header, claims Claims) []byte {
	text := scratch.Get().(*[]byte)
	defer scratch.Put(text)
	*text = rawjson.Append((*text)[:0], h)
	seam := len(*text)
	*text = rawjson.Append(*text, claims)

	token := make([]byte, 0, encoding.EncodedLen(len(*text)+ed25519.SignatureSize)+roomForDots)
	token = append(encoding.AppendEncode(token, (*text)[:seam]), '.')
	return encoding.AppendEncode(token, (*text)[seam:])
}

// roomForDots also covers the rounding of each part's encoding.
const roomForDots = 4

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func withSignature(token, signature []byte) string {
	return string(encoding.AppendEncode(append(token, '.'), signature))
}

// A compact is a token taken apart, and not yet verified.
type compact struct {
	header
	content           []byte // that the signature covers
	claims, signature []byte
}

func parse(typ, token string) (t compact, err error) {
	var parts [3][]byte // header, claims and signature
	encoded := strings.SplitN(token, ".", len(parts))
	if len(encoded) < len(parts) {
		return t, ErrSignature
	}
	for i := range encoded {
		if parts[i], err = encoding.DecodeString(encoded[i]); err != nil {
			return t, ErrSignature
		}
	}
	h, err := rawjson.Decode[header](parts[0])
	if err != nil || h.Type != typ {
		return t, ErrSignature
	}
	content := token[:strings.LastIndexByte(token, '.')]
	return compact{header: h, content: []byte(content), claims: parts[1], signature: parts[2]}, nil
}

// signedBy checks with EdDSA alone. A key's type decides the algorithm, and the header must agree.
func (t compact) signedBy(key ed25519.PublicKey) bool {
	return t.Algorithm == jwa.EdDSA && len(key) == ed25519.PublicKeySize && verifier.Verify(t.content, t.signature, key) == nil
}

func verify[Claims any](typ string, key ed25519.PublicKey, token string) (claims Claims, err error) {
	t, err := parse(typ, token)
	if err != nil || !t.signedBy(key) {
		return claims, ErrSignature
	}
	return claimsOf[Claims](t)
}

func claimsOf[Claims any](t compact) (claims Claims, err error) {
	if err := rawjson.DecodeInto(t.claims, &claims); err != nil {
		return claims, fmt.Errorf("its claims cannot be read: %w", err)
	}
	return claims, nil
}

// Digest is the SHA-256 of data in the form that claims hold it.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// HubID names a hub by the fingerprint of its root key.
func HubID(root ed25519.PublicKey) string { return Digest(root) }

// Date is a JWT NumericDate: seconds since 1970, here to the millisecond.
type Date float64

// DateOf converts t.
func DateOf(t time.Time) Date { return Date(t.UnixMilli()) / 1000 }

// Time converts d.
func (d Date) Time() time.Time { return time.UnixMilli(int64(math.Round(float64(d) * 1000))) }
