package connector

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sitehub/internal/atomicfile"
	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// Enrolment is what Join needs.
type Enrolment struct {
	Dir, Hub, Invitation, Label string
	Reach                       hubhttp.Options
}

// Joined is what a join came to.
type Joined struct {
	Identity
	// Repeated says that the site had made this very join before, so that nothing has changed.
	Repeated bool
}

// Join registers the site's key with a hub and pins the hub's root key. Each
// new join makes a new key, and saves it first, so that one cut short can be repeated.
func Join(ctx context.Context, e Enrolment) (Joined, error) {
	hubID, err := tunnel.InvitingHub(e.Invitation)
	if err != nil {
		return Joined{}, err
	}
	hub, err := hubhttp.New(e.Hub, e.Reach)
	if err != nil {
		return Joined{}, err
	}
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return Joined{}, err
	}
	lock, err := lockKey(ctx, e.Dir)
	if err != nil {
		return Joined{}, err
	}
	defer lock.Close()

	request := tunnel.JoinRequest{Invitation: strings.TrimSpace(e.Invitation), Label: e.Label}
	joinDigest := statement.Digest([]byte(request.Invitation + " " + strings.ToLower(e.Label)))
	before, _ := LoadIdentity(e.Dir) // there may be none
	if err := before.finishJoin(e.Dir); err != nil {
		return Joined{}, err
	}
	// Release 0.1.0 noted no JoinKey, so there a key that waits may be the one that the hub took.
	repeats := before.JoinDigest == joinDigest && exists(e.Dir, keyFile) && (before.JoinKey != "" || !exists(e.Dir, newKeyFile))
	keyName := newKeyFile
	if repeats {
		keyName = keyFile
	}
	key, err := keyring.ReadOrCreatePrivate(filepath.Join(e.Dir, keyName))
	if err != nil {
		return Joined{}, err
	}
	request.PublicKey = keyring.Public(key)
	request.Signature = ed25519.Sign(key, request.Signed())
	joined, err := hubhttp.Call[tunnel.JoinResponse](ctx, hub, http.MethodPost, tunnel.JoinPath, rawjson.Encode(request))
	if err != nil {
		return Joined{}, err
	}
	if statement.HubID(joined.RootKey) != hubID {
		return Joined{}, fmt.Errorf("%s is not the hub that made this invitation: its root key has another fingerprint", hub.URL)
	}

	identity := Identity{
		Format: identityFormat, Hub: hub.URL, Site: joined.Site, Label: joined.Label, RootKey: joined.RootKey,
		Reach: e.Reach, JoinDigest: joinDigest, JoinKey: digestOf(key), RepairTools: before.Site == "" || before.RepairTools,
	}
	if repeats && identity.sameJoin(before) {
		return Joined{Identity: before, Repeated: true}, nil
	}
	if before.RootKey.Equal(identity.RootKey) {
		identity.KeysIssued = before.KeysIssued
	}
	if err := identity.save(e.Dir); err != nil {
		return Joined{}, err
	}
	return Joined{Identity: identity}, identity.finishJoin(e.Dir)
}

// finishJoin moves the key of a saved join into place, and drops the rotations of the key before it.
func (i Identity) finishJoin(dir string) error {
	if i.unplacedKey(dir) == nil {
		return nil
	}
	for _, name := range []string{nextKeyFile, keyChangesFile} {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return atomicfile.Rename(filepath.Join(dir, newKeyFile), filepath.Join(dir, keyFile))
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// JoinPatiently is Join for a machine that nobody watches. It waits out whatever a retry may mend.
func JoinPatiently(ctx context.Context, e Enrolment, logger *slog.Logger) (Joined, error) {
	pauses := tunnel.NewPauses()
	for lastProblem := ""; ; {
		joined, err := Join(ctx, e)
		if !hubhttp.MayPass(err) || ctx.Err() != nil {
			return joined, err
		}
		if !sameProblem(err.Error(), lastProblem) {
			lastProblem = err.Error()
			logger.Warn("cannot join the hub yet; trying again", "reason", err)
		}
		select {
		case <-time.After(pauses.Next()):
		case <-ctx.Done():
			return Joined{}, ctx.Err()
		}
	}
}
