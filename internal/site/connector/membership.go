package connector

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/statement"
)

// A membership is a site's place at a hub, as its folder had it at one moment. It never changes.
type membership struct {
	Identity
	key ed25519.PrivateKey
	hub *hubhttp.Client
}

// loadMembership takes a reach that adds to what was given at join.
func loadMembership(dir string, reach hubhttp.Options) (*membership, error) {
	identity, key, err := readIdentityAndKey(dir)
	if err != nil {
		return nil, err
	}
	reach.CAFile = cmp.Or(reach.CAFile, identity.Reach.CAFile)
	reach.InsecureHTTP = reach.InsecureHTTP || identity.Reach.InsecureHTTP
	hub, err := hubhttp.New(identity.Hub, reach)
	return &membership{Identity: identity, key: key, hub: hub}, err
}

func readIdentityAndKey(dir string) (Identity, ed25519.PrivateKey, error) {
	identity, err := LoadIdentity(dir)
	if err != nil {
		return identity, nil, err
	}
	if key := identity.unplacedKey(dir); key != nil {
		return identity, key, nil
	}
	key, err := keyring.ReadPrivate(filepath.Join(dir, keyFile))
	return identity, key, err
}

// unplacedKey returns the site's key if its join was cut short before moving it into place.
func (i Identity) unplacedKey(dir string) ed25519.PrivateKey {
	key, err := keyring.ReadPrivate(filepath.Join(dir, newKeyFile))
	if err != nil || digestOf(key) != i.JoinKey {
		return nil
	}
	return key
}

// sameJoin reports whether two identities came of one join, to one address.
func (i Identity) sameJoin(other Identity) bool {
	return i.Site == other.Site && i.JoinDigest == other.JoinDigest && i.Hub == other.Hub && i.Reach == other.Reach
}

func digestOf(key ed25519.PrivateKey) string { return statement.Digest(keyring.Public(key)) }

// lockKey waits until no other process is changing the site's key.
func lockKey(ctx context.Context, dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, keyLockFile))
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return lock, err
}
