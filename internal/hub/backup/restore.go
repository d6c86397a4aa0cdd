package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
	"sitehub/projections"
)

// Restored says what a backup held.
type Restored struct {
	Events int64
	Until  time.Time
	// KeyNumber is that of the working keys which the hub will use.
	KeyNumber int
}

// Restore makes a hub from a backup, in a place that has none. The gap is
// declared in a staged copy first, so a restored log never lacks it.
func Restore(ctx context.Context, path string, to Place, revokeTokens bool) (Restored, error) {
	unlock, err := node.LockDataDir(to.DataDir)
	if err != nil {
		return Restored{}, err
	}
	defer unlock() //nolint:errcheck // the process is about to end
	staging, err := os.MkdirTemp(to.DataDir, ".restore-")
	if err != nil {
		return Restored{}, err
	}
	defer os.RemoveAll(staging)
	if err := unpack(path, staging); err != nil {
		return Restored{}, fmt.Errorf("%s is not a whole backup: %w", path, err)
	}
	keys, verdict, err := verify(ctx, staging)
	if err != nil {
		return Restored{}, fmt.Errorf("%s cannot be restored: %w", path, err)
	}
	// Keys that are there already stay, unless they are older than the backup's.
	keysThere := keyring.Exists(to.KeysDir)
	if keysThere {
		there, err := keyring.Open(to.KeysDir)
		if err != nil || !there.Root.Equal(keys.Root) {
			return Restored{}, fmt.Errorf("%s holds keys that are not this backup's; restore to a new folder", to.KeysDir)
		}
		if keysThere = there.Current().Number >= keys.Current().Number; keysThere {
			keys = there
		}
	}
	if err := declare(ctx, staging, keys, verdict.Last, revokeTokens); err != nil {
		return Restored{}, err
	}
	if _, err := copyEvents(ctx, stores.In(staging, ""), to.Store); errors.Is(err, audit.ErrNotEmpty) {
		return Restored{}, errors.New("a restore never writes over a hub's log; give a new --data folder or an empty --store")
	} else if err != nil {
		return Restored{}, err
	}
	if !keysThere {
		err = copyKeys(node.KeysDir(staging), to.KeysDir)
	}
	return Restored{verdict.Events, verdict.Last, keys.Current().Number}, errors.Join(err, os.Rename(filepath.Join(staging, node.AdminTokenFile), filepath.Join(to.DataDir, node.AdminTokenFile)))
}

func unpack(path, dir string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	if _, err := fs.Stat(archive, "hub.db"); err != nil {
		return err
	}
	return os.CopyFS(dir, archive)
}

// declare appends the signed gap to the log in a staged data folder, and issues an admin token there.
func declare(ctx context.Context, dir string, keys *keyring.Ring, until time.Time, revokeTokens bool) error {
	store, err := stores.In(dir, "").Open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	var tree events.Tree
	for event, err := range store.Read(ctx, events.Query{NoBodies: true}) {
		if err != nil {
			return err
		}
		tree.Add(event.Hash())
	}
	declaration, err := checkpoint.Checkpoint{Hub: keys.HubID, Count: tree.Count, Root: tlog.Hash(tree.Root()), Time: time.Now()}.
		Declare(keys.Current().Number, keys.Current().Seal)
	if err != nil {
		return err
	}

	l, err := ledger.Open(ctx, store)
	if err != nil {
		return err
	}
	defer l.Close()
	hub := &manage.Hub{Ledger: l, Keys: keys, Run: "restore"}
	by := events.ByHub(hub.Run)
	// The declaration's key has to be certified in the log before it.
	if _, err := hub.ReloadKeys(by); err != nil {
		return err
	}
	if _, err := l.Change(events.Directory, by, func(*projections.State) ([]events.Body, error) {
		return []events.Body{events.HubRestored{Declaration: declaration, Until: until}}, nil
	}); err != nil {
		return err
	}
	if revokeTokens {
		if _, err := l.Change(events.Credentials, by, manage.RevokeEverything); err != nil {
			return err
		}
	}
	return node.WriteAdminToken(hub, dir)
}
