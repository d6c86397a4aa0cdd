package connector

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// The files of a site's folder, beside site.yaml.
const (
	identityFile    = "identity.json"
	keyFile         = "site.key"
	newKeyFile      = "site.key.new" // until the hub has taken it
	journalFile     = "journal.jsonl"
	lockFile        = "site.lock"
	reportsDir      = "reports"
	CheckpointsFile = "checkpoints.json"
)

const identityFormat = 1

// Identity is who a site is, and which hub it trusts.
type Identity struct {
	Format  int               `json:"format"`
	Hub     string            `json:"hub"`
	Site    string            `json:"site"`
	Label   string            `json:"label"`
	RootKey ed25519.PublicKey `json:"rootKey"`
	Reach   hubhttp.Options   `json:"reach,omitzero"`
	// JoinDigest tells a repeat of the last join from a new one.
	JoinDigest string `json:"joinDigest"`
	// KeysIssued is when the newest working keys that the site has seen were
	// certified. Older ones have been rotated out, and are no longer trusted.
	KeysIssued statement.Date `json:"keysIssued,omitzero"`
	// RepairTools is the default of that setting. A site that first joined with release 0.1.0 lacks it,
	// so an upgrade offers no tool that was withheld.
	RepairTools bool `json:"repairTools,omitzero"`
}

// LoadIdentity reads the identity that Join saved in dir.
func LoadIdentity(dir string) (Identity, error) {
	path := filepath.Join(dir, identityFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Identity{}, fmt.Errorf("no site has joined a hub in %s; run `site join` first", dir)
	} else if err != nil {
		return Identity{}, err
	}
	identity, err := rawjson.Decode[Identity](data)
	if identity.Format > identityFormat {
		return identity, fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade Sitehub", path, identity.Format, identityFormat)
	}
	if err != nil || identity.Site == "" || len(identity.RootKey) != ed25519.PublicKeySize {
		return identity, fmt.Errorf("%s is damaged; join again with a new invitation", path)
	}
	return identity, nil
}

func (i Identity) save(dir string) error {
	return maybe.WriteFile(filepath.Join(dir, identityFile), rawjson.Indent(rawjson.Encode(i)), 0o600)
}

// Enrolment is what Join needs.
type Enrolment struct {
	Dir, Hub, Invitation, Label string
	Reach                       hubhttp.Options
}

// Join registers the site's key with a hub and pins the hub's root key. Each
// new join makes a new key, and saves it first, so that one cut short can be repeated.
func Join(ctx context.Context, e Enrolment) (Identity, error) {
	hubID, err := tunnel.InvitingHub(e.Invitation)
	if err != nil {
		return Identity{}, err
	}
	hub, err := hubhttp.New(e.Hub, e.Reach)
	if err != nil {
		return Identity{}, err
	}
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return Identity{}, err
	}
	request := tunnel.JoinRequest{Invitation: strings.TrimSpace(e.Invitation), Label: e.Label}
	joinDigest := statement.Digest([]byte(request.Invitation + " " + strings.ToLower(e.Label)))
	before, _ := LoadIdentity(e.Dir) // there may be none
	keyPath := filepath.Join(e.Dir, newKeyFile)
	if _, err := os.Stat(keyPath); err != nil && before.JoinDigest == joinDigest {
		keyPath = filepath.Join(e.Dir, keyFile)
	}
	key, err := keyring.ReadOrCreatePrivate(keyPath)
	if err != nil {
		return Identity{}, err
	}
	request.PublicKey, request.Signature = keyring.Public(key), ed25519.Sign(key, request.Signed())
	joined, err := hubhttp.Call[tunnel.JoinResponse](ctx, hub, http.MethodPost, tunnel.JoinPath, rawjson.Encode(request))
	if err != nil {
		return Identity{}, err
	}
	if statement.HubID(joined.RootKey) != hubID {
		return Identity{}, fmt.Errorf("%s is not the hub that made this invitation: its root key has another fingerprint", hub.URL)
	}
	identity := Identity{
		Format: identityFormat, Hub: hub.URL, Site: joined.Site, Label: joined.Label, RootKey: joined.RootKey,
		Reach: e.Reach, JoinDigest: joinDigest, RepairTools: before.Site == "" || before.RepairTools,
	}
	if before.RootKey.Equal(identity.RootKey) {
		identity.KeysIssued = before.KeysIssued
	}
	if err := identity.save(e.Dir); err != nil {
		return identity, err
	}
	return identity, os.Rename(keyPath, filepath.Join(e.Dir, keyFile))
}
