package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// Cipher encrypts with a key that is good for one purpose only. It chooses its own nonces.
func (r *Ring) Cipher(purpose string) cipher.AEAD {
	// These fail only for sizes other than the ones given.
	key, _ := hkdf.Key(sha256.New, r.Current().Secret, nil, purpose, 32)
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}
