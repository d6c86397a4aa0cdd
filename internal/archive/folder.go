package archive

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sitehub/internal/archive/declaration"
)

// A file is written under its name, this and a number, and renamed once it is whole.
const unfinished = ".unfinished-"

type folder string

// prepare makes no parent, so that a disk which is not mounted is not mistaken for an empty one.
func (f folder) prepare(context.Context) error {
	err := os.Mkdir(string(f), 0o700)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(filepath.Clean(string(f))))
}

func (f folder) put(_ context.Context, name string, data []byte) error {
	file, err := os.CreateTemp(string(f), name+unfinished)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), filepath.Join(string(f), name)); err != nil {
		return err
	}
	return syncFolder(string(f))
}

// syncFolder makes the names in a folder durable. Windows has no call for it.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) get(_ context.Context, name string) ([]byte, error) {
	if _, err := os.Stat(string(f)); errors.Is(err, os.ErrNotExist) {
		return nil, errors.New("there is no such folder")
	}
	file, err := os.Open(filepath.Join(string(f), name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readSegment(file)
}

func (f folder) list(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (f folder) tidy() error {
	names, err := f.list(context.Background())
	for _, name := range names {
		if strings.Contains(name, declaration.SegmentSuffix+unfinished) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(string(f), name)))
		}
	}
	return err
}
