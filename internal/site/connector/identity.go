package connector

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sitehub/internal/atomicfile"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// The files of a site's folder, beside site.yaml.
const (
	identityFile    = "identity.json"
	keyFile         = "site.key"
	newKeyFile      = "site.key.new"  // a join's, until the hub has taken it
	nextKeyFile     = "site.key.next" // a rotation's, likewise
	keyChangesFile  = "key-changes.json"
	keyLockFile     = "key.lock"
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
	// JoinKey is the digest of the key that it joined with.
	JoinKey string `json:"joinKey,omitzero"`
	// KeysIssued is when the newest working keys that the site has seen were
	// certified. Older ones have been rotated out, and are no longer trusted.
	KeysIssued statement.Date `json:"keysIssued,omitzero"`
	// RepairTools is the default of that setting. A site that first joined with release 0.1.0 lacks it,
	// so an upgrade offers no tool that was withheld.
	RepairTools bool `json:"repairTools,omitzero"`
}

// ErrNotJoined is LoadIdentity's error for a folder without an identity.
var ErrNotJoined = errors.New("no site has joined a hub")

// LoadIdentity reads the identity that Join saved in dir.
func LoadIdentity(dir string) (Identity, error) {
	path := filepath.Join(dir, identityFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Identity{}, fmt.Errorf("%w in %s; run `site join` first", ErrNotJoined, dir)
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
	return atomicfile.WriteFile(filepath.Join(dir, identityFile), rawjson.Indent(rawjson.Encode(i)), 0o600)
}
