package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
)

// Restore makes a hub from a backup, in a place that has none. The store is marked as
// unfinished until its gap is declared, so a restore that is cut short is never served, and can be repeated.
func Restore(ctx context.Context, file string, to Place, revokeTokens bool) (_ Gap, err error) {
	unlock, err := node.LockDataDir(to.DataDir)
	if err != nil {
		return Gap{}, err
	}
	defer unlock() //nolint:errcheck // the process is about to end
	staging, err := os.MkdirTemp(to.DataDir, node.StagingPrefix)
	if err != nil {
		return Gap{}, err
	}
	defer os.RemoveAll(staging)
	defer func() { err = blameFullDisk(staging, err) }()

	keys, err := unpack(file, staging)
	if err != nil {
		return Gap{}, err
	}
	working, err := verify(ctx, staging, keys)
	if err != nil {
		return Gap{}, fmt.Errorf("%s cannot be restored: %w", file, err)
	}
	// Keys that are there already stay, unless they are older than the backup's.
	if keyring.Exists(to.KeysDir) {
		there, err := keyring.Open(to.KeysDir)
		if err != nil || !there.Root.Equal(working.Root) {
			return Gap{}, fmt.Errorf("%s holds keys that are not this backup's; restore to a new folder", to.KeysDir)
		}
		if there.Current().Number >= working.Current().Number {
			keys = nil
		}
	}

	store, release, err := to.Store.OpenLocked(ctx)
	if err != nil {
		return Gap{}, err
	}
	defer release() //nolint:errcheck // what was appended is durable
	if err := restoreEvents(ctx, stores.In(staging, ""), store, to.Store.OrdersStreams()); err != nil {
		return Gap{}, err
	}
	if err := keys.write(to.KeysDir); err != nil {
		return Gap{}, err
	}
	gap, err := declare(ctx, store, to, "restore", revokeTokens)
	if err != nil {
		return Gap{}, err
	}
	return gap, audit.FinishCopy(store)
}

func restoreEvents(ctx context.Context, from stores.Location, to events.Store, ordersStreams bool) error {
	source, err := from.OpenReadOnly(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	err = audit.BeginCopy(ctx, to)
	if errors.Is(err, audit.ErrNotEmpty) {
		return errors.New("a restore never writes over a hub's log; give a new --data folder or an empty --store")
	}
	if err != nil {
		return err
	}
	_, err = audit.Copy(ctx, source, to, ordersStreams)
	if errors.Is(err, audit.ErrCopyAhead) {
		return nil // an earlier restore was cut short after it had declared its gap
	}
	return err
}

// unpack writes a backup's log to a folder, and returns its keys.
func unpack(file, dir string) (keyFiles, error) {
	notWhole := func(err error) error { return fmt.Errorf("%s is not a whole backup: %w", file, err) }
	archive, err := zip.OpenReader(file)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if err != nil {
		return nil, notWhole(err)
	}
	defer archive.Close()
	keys, err := readKeys(func(name string) ([]byte, error) { return fs.ReadFile(archive, path.Join(keysEntry, name)) })
	if err != nil {
		return nil, notWhole(err)
	}
	packed, err := archive.Open(logEntry)
	if err != nil {
		return nil, notWhole(err)
	}
	defer packed.Close()
	log, err := os.Create(filepath.Join(dir, logEntry))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(log, packed)
	err = errors.Join(err, log.Close())
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == log.Name() {
		return nil, fmt.Errorf("the backup's log could not be unpacked: %w", err)
	}
	if err != nil {
		return nil, notWhole(err)
	}
	return keys, nil
}
