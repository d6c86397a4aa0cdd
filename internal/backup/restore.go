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
	"sitehub/internal/admin"
	"sitehub/internal/audit"
	"sitehub/internal/checkpoint"
	"sitehub/internal/keyring"
	"sitehub/internal/ledger"
	"sitehub/internal/node"
	"sitehub/internal/stores"
)

// Restored says what a backup held.
type Restored struct {
	Events int64
	Until  time.Time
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
	keys, err := keyring.Open(node.KeysDir(staging))
	if err != nil {
		return Restored{}, fmt.Errorf("%s is not a whole backup: %w", path, err)
	}
	// Keys that are there already may be newer than the backup's, and stay.
	keysThere := keyring.Exists(to.KeysDir)
	if keysThere {
		backedUp := keys.Root
		if keys, err = keyring.Open(to.KeysDir); err != nil || !keys.Root.Equal(backedUp) {
			return Restored{}, fmt.Errorf("%s holds keys that are not this backup's; restore to a new folder", to.KeysDir)
		}
	}
	restored, err := declare(ctx, staging, keys, revokeTokens)
	if err != nil {
		return restored, err
	}
	if _, err := copyEvents(ctx, stores.In(staging, ""), to.Store); err != nil {
		return restored, fmt.Errorf("restore never writes over a hub: %w", err)
	}
	if !keysThere {
		err = copyKeys(node.KeysDir(staging), to.KeysDir)
	}
	return restored, errors.Join(err, os.Rename(filepath.Join(staging, node.AdminTokenFile), filepath.Join(to.DataDir, node.AdminTokenFile)))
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

// declare verifies the log in a staged data folder, and appends the signed gap.
func declare(ctx context.Context, dir string, keys *keyring.Ring, revokeTokens bool) (restored Restored, err error) {
	store, err := stores.In(dir, "").Open(ctx)
	if err != nil {
		return restored, err
	}
	defer store.Close()
	verdict, err := audit.Verify(ctx, store, audit.Trust{Root: keys.Root})
	if err != nil {
		return restored, fmt.Errorf("the backup does not verify: %w", err)
	}
	l, err := ledger.Open(ctx, store)
	if err != nil {
		return restored, err
	}
	defer l.Close()
	hub := &admin.Admin{Ledger: l, Keys: keys, Run: "restore"}
	by := events.ByHub(hub.Run)
	restored = Restored{verdict.Events, verdict.Last}
	if _, err := hub.ReloadKeys(by); err != nil {
		return restored, err
	}

	var tree events.Tree
	for event, err := range store.Read(ctx, events.Query{NoBodies: true}) {
		if err != nil {
			return restored, err
		}
		tree.Add(event.Hash())
	}
	declaration, err := checkpoint.Checkpoint{Hub: keys.HubID, Count: tree.Count, Root: tlog.Hash(tree.Root()), Time: time.Now()}.
		Declare(keys.Current().Number, keys.Current().Seal)
	if err == nil {
		err = l.Record(events.Directory, by, events.HubRestored{Declaration: declaration, Until: restored.Until})
	}
	if err == nil && revokeTokens {
		_, err = l.Change(events.Credentials, by, admin.RevokeEverything)
	}
	if err != nil {
		return restored, err
	}
	return restored, node.WriteAdminToken(hub, dir)
}
