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
	// Until its folder is synced a power cut can undo the rename, and lose what has been appended to the new file since.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // some file systems cannot
		_ = dir.Close()
	}
	return nil
}

func restrictFolder(string) error { return nil }
