package backup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFullDiskIsNamedAsTheCause(t *testing.T) {
	failure := errors.New("disk I/O error")
	if err := blameFullDisk(t.TempDir(), failure); err.Error() != failure.Error() {
		t.Errorf("with room: %v", err)
	}
	full := t.TempDir()
	if err := os.Symlink("/dev/full", filepath.Join(full, "room")); err != nil {
		t.Fatal(err)
	}
	if err := blameFullDisk(full, failure); !errors.Is(err, failure) || !strings.Contains(err.Error(), "is full") {
		t.Errorf("without room: %v", err)
	}
}
