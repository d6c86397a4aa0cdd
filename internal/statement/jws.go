// Package statement signs and verifies everything that Sitehub vouches for as
// a JWT: statements, key certificates, receipts and licences. It is the only
// package that uses jwx.
package statement

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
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

func sign[Claims any](typ, keyID string, key ed25519.PrivateKey, claims Claims) (string, error) {
	headers := jws.NewHeaders()
	err := headers.Set(jws.TypeKey, typ)
	if keyID != "" {
		err = errors.Join(err, headers.Set(jws.KeyIDKey, keyID))
	}
	if err != nil {
		return "", err
	}
	token, err := jws.Sign(rawjson.Encode(claims), jws.WithKey(jwa.EdDSA, key, jws.WithProtectedHeaders(headers)))
	return string(token), err
}

// verify checks with EdDSA and the given key, whatever the token's header asks for.
func verify[Claims any](typ string, key ed25519.PublicKey, token string) (Claims, error) {
	return verifyByID[Claims](typ, func(string) ed25519.PublicKey { return key }, token)
}

func verifyByID[Claims any](typ string, keyByID func(string) ed25519.PublicKey, token string) (Claims, error) {
	keys := jws.KeyProviderFunc(func(_ context.Context, sink jws.KeySink, signature *jws.Signature, _ *jws.Message) error {
		headers := signature.ProtectedHeaders()
		if key := keyByID(headers.KeyID()); headers.Type() == typ && len(key) == ed25519.PublicKeySize {
			sink.Key(jwa.EdDSA, key)
		}
		return nil
	})
	var claims Claims
	payload, err := jws.Verify([]byte(token), jws.WithCompact(), jws.WithKeyProvider(keys))
	if err != nil {
		return claims, ErrSignature
	}
	if err := rawjson.DecodeInto(payload, &claims); err != nil {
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
