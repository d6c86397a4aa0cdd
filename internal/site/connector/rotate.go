package connector

// A rotation has four steps, and is safe to kill after any of them:
//
//  1. The new key is saved as site.key.next.
//  2. The change, signed with both keys, is added to key-changes.json.
//  3. The hub is sent the change, and takes it. Sending it again is harmless.
//  4. The new key is renamed to site.key.
//
// Whoever next finds site.key.next goes on from step 2. No rotation deletes that
// file, because the hub may have taken the key although its answer never came.

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"sitehub/internal/atomicfile"
	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tunnel"
)

// maxKeyChanges is how many rotations a hub can lose, by a restore from a backup, and be told again.
const maxKeyChanges = 20

// RotateKey replaces the key of the site in dir, or finishes a rotation that was cut short. It returns the new key's digest.
func RotateKey(ctx context.Context, dir string, reach hubhttp.Options) (digest string, err error) {
	if _, err := LoadIdentity(dir); err != nil {
		return "", err
	}
	err = changeKey(ctx, dir, reach, func(r rotation) error {
		next, err := r.rotate(ctx)
		if err == nil {
			digest = digestOf(next)
		}
		return err
	})
	return digest, err
}

// A rotation is a membership while nobody else can change its key.
type rotation struct {
	*membership
	dir string
}

func changeKey(ctx context.Context, dir string, reach hubhttp.Options, change func(rotation) error) error {
	lock, err := lockKey(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	member, err := loadMembership(dir, reach)
	if err != nil {
		return err
	}
	if err := member.finishJoin(dir); err != nil {
		return err
	}
	return change(rotation{member, dir})
}

func (r rotation) rotate(ctx context.Context) (ed25519.PrivateKey, error) {
	nextPath := filepath.Join(r.dir, nextKeyFile)
	next, err := keyring.ReadOrCreatePrivate(nextPath)
	if err != nil {
		return nil, err
	}
	change := tunnel.NewKeyChange(r.Site, r.key, next)
	if err := r.keep(change); err != nil {
		return nil, err
	}
	if err := r.send(ctx, change); err != nil {
		return nil, fmt.Errorf("%w. The new key waits in %s, and a running connector finishes the rotation once it can", err, nextKeyFile)
	}
	return next, atomicfile.Rename(nextPath, filepath.Join(r.dir, keyFile))
}

// finish completes a rotation that was cut short, if there is one.
func (r rotation) finish(ctx context.Context) error {
	if !exists(r.dir, nextKeyFile) {
		return nil
	}
	_, err := r.rotate(ctx)
	return err
}

func (r rotation) send(ctx context.Context, change tunnel.KeyChange) error {
	taken, err := hubhttp.Call[tunnel.JoinResponse](ctx, r.hub, http.MethodPost, tunnel.KeyChangePath, rawjson.Encode(change))
	problem, refused := errors.AsType[*hubhttp.Problem](err)
	switch {
	case refused && (problem.Status == http.StatusNotFound || problem.Status == http.StatusMethodNotAllowed):
		return fmt.Errorf("the hub at %s is too old to rotate a site's key; upgrade it, or join with a new invitation", r.hub.URL)
	case err == nil && !taken.RootKey.Equal(r.RootKey):
		return fmt.Errorf("%s is not the hub that the site joined", r.hub.URL)
	}
	return err
}

// kept returns the site's latest changes of key, oldest first.
func (r rotation) kept() []tunnel.KeyChange {
	// Without the file, a site only has to join again after a restore.
	data, _ := os.ReadFile(filepath.Join(r.dir, keyChangesFile))
	changes, _ := rawjson.Decode[[]tunnel.KeyChange](data)
	return changes
}

func (r rotation) keep(change tunnel.KeyChange) error {
	changes := r.kept()
	if slices.ContainsFunc(changes, func(kept tunnel.KeyChange) bool { return kept.PublicKey.Equal(change.PublicKey) }) {
		return nil
	}
	changes = append(changes[max(0, len(changes)+1-maxKeyChanges):], change)
	return atomicfile.WriteFile(filepath.Join(r.dir, keyChangesFile), rawjson.Indent(rawjson.Encode(changes)), 0o600)
}

// retell sends the kept changes again, to a hub that does not know the site's key. It fails only if a retry may go better.
func (r rotation) retell(ctx context.Context) error {
	for _, change := range r.kept() {
		// The hub refuses those that it is already past.
		if err := r.send(ctx, change); hubhttp.MayPass(err) {
			return err
		}
	}
	if err := r.finish(ctx); hubhttp.MayPass(err) {
		return err
	}
	return nil
}
