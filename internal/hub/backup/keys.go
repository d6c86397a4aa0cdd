package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sitehub/internal/atomicfile"
	"sitehub/internal/keyring"
)

// keyNames are in the order of writing: a folder counts as having keys once it has the last.
var keyNames = []string{keyring.RootFile, keyring.PublicFile, keyring.WorkingFile}

// keyFiles are the files of a key folder, by name. They are never staged, where a killed command would leave them.
type keyFiles map[string][]byte

func readKeys(read func(name string) ([]byte, error)) (keyFiles, error) {
	keys := keyFiles{}
	for _, name := range keyNames {
		data, err := read(name)
		if errors.Is(err, fs.ErrNotExist) && name == keyring.RootFile {
			continue // it is kept offline
		}
		if err != nil {
			return nil, err
		}
		keys[name] = data
	}
	return keys, nil
}

func (k keyFiles) write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range keyNames {
		if k[name] == nil {
			continue
		}
		if err := atomicfile.WriteFile(filepath.Join(dir, name), k[name], 0o600); err != nil {
			return err
		}
	}
	return nil
}
