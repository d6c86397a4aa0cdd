package node

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/atomicfile"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

// The files of a data folder, besides the store and the keys.
const (
	AdminTokenFile = "admin.token"
	// URLFile tells commands on this machine where the hub listens.
	URLFile      = "hub.url"
	lockFile     = "hub.lock"
	snapshotFile = "snapshot.json"
	runFile      = "hub.run"
	// StagingPrefix starts the name of the folder in which a restore unpacks a log.
	StagingPrefix = ".restore-"
)

// KeysDir is where a data folder's keys are by default.
func KeysDir(dataDir string) string { return filepath.Join(dataDir, "keys") }

// LockDataDir makes the folder if need be, and keeps any other hub out of it.
// It removes what a restore that was killed left there.
func LockDataDir(dir string) (unlock func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another hub is already running on the data folder %s; stop it, or give this one a folder of its own", dir)
	}
	if err := removeStaging(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock.Close, nil
}

func removeStaging(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), StagingPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// openKeys opens the keys of the hub whose log has this root, or makes them for a new hub.
func openKeys(dir string, root ed25519.PublicKey) (*keyring.Ring, error) {
	if !keyring.Exists(dir) {
		if root != nil {
			return nil, fmt.Errorf("the event log belongs to a hub whose keys are not in %s; put them back, or name their folder with --keys", dir)
		}
		if err := keyring.Create(dir); err != nil {
			return nil, err
		}
	}
	keys, err := keyring.Open(dir)
	if err == nil && root != nil && !root.Equal(keys.Root) {
		err = fmt.Errorf("the keys in %s are another hub's: the event log has a different root key", dir)
	}
	return keys, err
}

// found writes a new hub's first events, and its administrator's token.
func (n *Node) found() error {
	by := events.ByHub(n.run)
	_, err := n.ledger.Change(events.Directory, by, func(s *projections.State) ([]events.Body, error) {
		if s.RootKey != nil && !s.RootKey.Equal(n.keys.Root) {
			return nil, fmt.Errorf("another node founded this hub with other keys; give every node the same --keys")
		} else if s.RootKey != nil {
			return nil, nil
		}
		return []events.Body{
			events.HubCreated{RootKey: n.keys.Root, Defaults: projections.NewHubSettings()},
			events.PersonAdded{Person: events.Ref{ID: uuid.NewString(), Name: "admin"}, Profile: events.Profile{Console: events.Administrator, Enabled: true}},
		}, nil
	})
	if err == nil {
		_, err = n.Admin.ReloadKeys(by)
	}
	if err != nil || !n.NewAdminToken && ledger.Get(n.ledger, func(s *projections.State) int64 { return s.Revision(events.Credentials) }) > 0 {
		return err
	}
	if err := WriteAdminToken(&n.Admin.Hub, n.DataDir); err != nil {
		return err
	}
	n.Logger.Info("wrote an administrator's token", "file", filepath.Join(n.DataDir, AdminTokenFile))
	return nil
}

// WriteAdminToken issues a token for an administrator, admin if that is one, and saves it in a data folder.
func WriteAdminToken(a *manage.Hub, dataDir string) error {
	name := ledger.Get(a.Ledger, func(s *projections.State) (name string) {
		for _, person := range s.People() {
			lasting := person.Enabled && person.Until.IsZero()
			if lasting && person.Console == events.Administrator && (name == "" || person.Name == "admin") {
				name = person.Name
			}
		}
		return name
	})
	token, err := a.IssueToken(events.ByHub(a.Run), manage.TokenRequest{Person: name, Access: events.AdminAccess})
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dataDir, AdminTokenFile), []byte(token.Secret+"\n"), 0o600)
}
