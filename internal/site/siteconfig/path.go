package siteconfig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sitehub/internal/atomicfile"
)

// pointerFile names a settings file that is kept outside the site's folder,
// so that every command given the folder reads the one that the connector does.
const pointerFile = "settings.path"

// Path returns the settings file of the site in dir.
func Path(dir string) (string, error) {
	elsewhere, err := os.ReadFile(filepath.Join(dir, pointerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return filepath.Join(dir, FileName), nil
	}
	return strings.TrimSpace(string(elsewhere)), err
}

// SetPath makes path the settings file of the site in dir.
func SetPath(dir, path string) error {
	current, err := Path(dir)
	switch {
	case err != nil || current == path:
		return err
	case path == filepath.Join(dir, FileName):
		return os.Remove(filepath.Join(dir, pointerFile))
	}
	return atomicfile.WriteFile(filepath.Join(dir, pointerFile), []byte(path+"\n"), 0o600)
}
