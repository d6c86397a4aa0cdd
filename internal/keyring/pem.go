package keyring

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sitehub/internal/atomicfile"
)

// NewKey makes an Ed25519 key.
func NewKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	return key
}

// Public returns the public half of key.
func Public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// ReadPrivate reads a PKCS #8 PEM file.
func ReadPrivate(path string) (ed25519.PrivateKey, error) {
	return readPEM[ed25519.PrivateKey](path, "private", x509.ParsePKCS8PrivateKey)
}

// ReadPublic reads a PKIX PEM file.
func ReadPublic(path string) (ed25519.PublicKey, error) {
	return readPEM[ed25519.PublicKey](path, "public", x509.ParsePKIXPublicKey)
}

func readPEM[Key ~[]byte](path, half string, parse func([]byte) (any, error)) (Key, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parsePEM[Key](path, data, half, parse)
}

func parsePEM[Key ~[]byte](path string, data []byte, half string, parse func([]byte) (any, error)) (Key, error) {
	if block, _ := pem.Decode(data); block != nil {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s does not hold an Ed25519 %s key in PEM form", path, half)
}

// ReadOrCreatePrivate reads the key at path, making it first if there is none.
func ReadOrCreatePrivate(path string) (ed25519.PrivateKey, error) {
	key, err := ReadPrivate(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key = NewKey()
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, atomicfile.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)
}

// PublicPEM returns a key as a PublicFile holds it.
func PublicPEM(key ed25519.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err
}

func writePublic(path string, key ed25519.PublicKey) error {
	text, err := PublicPEM(key)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, text, 0o644)
}
