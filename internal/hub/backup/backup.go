// Package backup writes a hub's log and keys to one archive, makes a hub from one,
// and declares the gap in a log that has lost its end.
package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
)

// The entries of an archive, which are named as in a data folder.
const (
	logEntry  = "hub.db"
	keysEntry = "keys"
)

// Place is where a hub keeps its things.
type Place struct {
	DataDir, KeysDir string
	Store            stores.Location
}

// Write makes a ZIP archive of a data folder: hub.db and keys/, whatever the
// hub's store is. The hub may be serving. It returns the number of events.
// A log that does not verify is still written, and is an error.
func Write(ctx context.Context, from Place, file string) (int64, error) {
	if _, err := os.Stat(file); err == nil {
		return 0, fmt.Errorf("%s exists; a backup never writes over a file", file)
	}
	return stage(ctx, from, filepath.Dir(file), func(staging string, keys keyFiles) error {
		out, err := os.OpenFile(filepath.Join(staging, "archive"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(writeArchive(out, staging, keys), out.Sync(), out.Close()); err != nil {
			return err
		}
		return os.Rename(out.Name(), file)
	})
}

// Stream is Write for a pipe. It stages the log in the system's folder for temporary files.
func Stream(ctx context.Context, from Place, out io.Writer) (int64, error) {
	return stage(ctx, from, "", func(staging string, keys keyFiles) error { return writeArchive(out, staging, keys) })
}

// stage copies the log to a new folder in parent, has archive pack it, and verifies it.
func stage(ctx context.Context, from Place, parent string, archive func(staging string, keys keyFiles) error) (count int64, err error) {
	staging, err := os.MkdirTemp(parent, ".sitehub-backup-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(staging)
	defer func() { err = blameFullDisk(staging, err) }()
	count, err = copyEvents(ctx, from.Store, stores.In(staging, ""))
	if err != nil {
		return 0, err
	}
	// After the events: keys that are newer than the log can be certified, and older ones cannot be used.
	keys, err := readKeys(func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(from.KeysDir, name)) })
	if err != nil {
		return 0, err
	}
	if err := archive(staging, keys); err != nil {
		return 0, err
	}
	_, err = verify(ctx, staging, keys)
	if _, found := errors.AsType[audit.Finding](err); found {
		return count, fmt.Errorf("wrote the backup, but `hub restore` will refuse it: %w", err)
	}
	if err != nil {
		return count, fmt.Errorf("wrote the backup, but could not check it: %w", err)
	}
	return count, nil
}

// verify checks a staged log against a backup's keys, and returns those.
func verify(ctx context.Context, staging string, files keyFiles) (*keyring.Ring, error) {
	keys, err := keyring.Parse(files[keyring.PublicFile], files[keyring.WorkingFile])
	if err != nil {
		return nil, err
	}
	store, err := stores.In(staging, "").OpenReadOnly(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	verdict, err := audit.Verify(ctx, store, audit.Trust{Root: keys.Root})
	if err == nil {
		err = audit.CheckSelection(ctx, store, verdict)
	}
	if _, found := errors.AsType[audit.Finding](err); found {
		err = fmt.Errorf("its log does not verify: %w", err)
	}
	return keys, err
}

// blameFullDisk adds the cause to an error if dir has no room. SQLite often calls that only an I/O error.
func blameFullDisk(dir string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(os.WriteFile(filepath.Join(dir, "room"), make([]byte, 64<<10), 0o600), syscall.ENOSPC) {
		return fmt.Errorf("the disk that holds %s is full; make room and try again: %w", filepath.Dir(dir), err)
	}
	return err
}

func copyEvents(ctx context.Context, from, to stores.Location) (int64, error) {
	source, err := from.OpenReadOnly(ctx)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	if err := audit.CheckFinished(ctx, source); err != nil {
		return 0, err
	}
	store, err := to.Open(ctx)
	if err != nil {
		return 0, err
	}
	count, err := audit.Copy(ctx, source, store, to.OrdersStreams())
	if err := errors.Join(err, store.Close()); err != nil {
		return 0, err
	}
	// Closing moves the write-ahead log into the file, and says nothing if it cannot.
	if wal, err := os.Stat(to.Path() + "-wal"); err == nil && wal.Size() > 0 {
		return 0, fmt.Errorf("the copy of the log could not be completed in %s; the disk may be full", to.Path())
	}
	return count, nil
}

func writeArchive(out io.Writer, staging string, keys keyFiles) error {
	log, err := os.Open(filepath.Join(staging, logEntry))
	if err != nil {
		return err
	}
	defer log.Close()
	archive := zip.NewWriter(out)
	if err := addEntry(archive, logEntry, log); err != nil {
		return err
	}
	// The keys go last, so that an archive which is cut short has none.
	for _, name := range keyNames {
		if keys[name] == nil {
			continue
		}
		if err := addEntry(archive, path.Join(keysEntry, name), bytes.NewReader(keys[name])); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addEntry(archive *zip.Writer, name string, contents io.Reader) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
	header.SetMode(0o600)
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, contents)
	return err
}
