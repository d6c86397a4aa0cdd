//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := renameio.WriteFile(path, data, mode); err != nil {
		return err
	}
	syncFolderOf(path)
	return nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	syncFolderOf(to)
	return nil
}

// syncFolderOf keeps a power cut from undoing a rename, and losing what has been appended to the new file since.
func syncFolderOf(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // some file systems cannot
		_ = dir.Close()
	}
}

func restrictFolder(string) error { return nil }
