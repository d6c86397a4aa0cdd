// Package backup writes a hub's log and keys to one archive, and makes a hub from one.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"

	"sitehub/internal/audit"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
)

// Place is where a hub keeps its things.
type Place struct {
	DataDir, KeysDir string
	Store            stores.Location
}

// Write makes a ZIP archive of a data folder: hub.db and keys/, whatever the
// hub's store is. The hub may be serving. It returns the number of events.
// A log that does not verify is still written, and is an error.
func Write(ctx context.Context, from Place, path string) (int64, error) {
	if _, err := os.Stat(path); err == nil {
		return 0, fmt.Errorf("%s exists; a backup never writes over a file", path)
	}
	staging, err := os.MkdirTemp(filepath.Dir(path), ".sitehub-backup-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(staging)
	contents := filepath.Join(staging, "contents")
	if err := os.Mkdir(contents, 0o700); err != nil {
		return 0, err
	}
	count, err := copyEvents(ctx, from.Store, stores.In(contents, ""))
	if err != nil {
		return 0, err
	}
	// After the events: keys that are newer than the log can be certified, and older ones cannot be used.
	if err := copyKeys(from.KeysDir, node.KeysDir(contents)); err != nil {
		return 0, err
	}
	archive := filepath.Join(staging, "archive")
	if err := writeArchive(contents, archive); err != nil {
		return 0, err
	}
	if err := os.Rename(archive, path); err != nil {
		return 0, err
	}
	if _, _, err := verify(ctx, contents); err != nil {
		return count, fmt.Errorf("wrote %s, but `hub restore` will refuse it: %w", path, err)
	}
	return count, nil
}

// verify checks the log in a staged data folder against the keys beside it.
func verify(ctx context.Context, dir string) (*keyring.Ring, audit.Verdict, error) {
	keys, err := keyring.Open(node.KeysDir(dir))
	if err != nil {
		return nil, audit.Verdict{}, err
	}
	store, err := stores.In(dir, "").OpenReadOnly(ctx)
	if err != nil {
		return nil, audit.Verdict{}, err
	}
	defer store.Close()
	verdict, err := audit.Verify(ctx, store, audit.Trust{Root: keys.Root})
	if err == nil {
		err = audit.CheckSelection(ctx, store, verdict)
	}
	if err != nil {
		err = fmt.Errorf("its log does not verify: %w", err)
	}
	return keys, verdict, err
}

func copyEvents(ctx context.Context, from, to stores.Location) (int64, error) {
	source, err := from.OpenReadOnly(ctx)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	store, err := to.Open(ctx)
	if err != nil {
		return 0, err
	}
	count, err := audit.Copy(ctx, source, store, to.OrdersStreams())
	return count, errors.Join(err, store.Close())
}

func copyKeys(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, name := range []string{keyring.RootFile, keyring.PublicFile, keyring.WorkingFile} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if errors.Is(err, fs.ErrNotExist) && name == keyring.RootFile {
			continue // it is kept offline
		} else if err == nil {
			err = maybe.WriteFile(filepath.Join(to, name), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeArchive(dir, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Sync(), file.Close())
}
