package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFileIsReplacedWholeThoughAReaderHasItOpen(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "journal")
	if err := WriteFile(path, []byte("the old and longer contents"), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = reader.Close() })
	if err := WriteFile(path, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	contents, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(dir); string(contents) != "new" || len(left) != 1 {
		t.Errorf("the file holds %q, and the folder %v", contents, left)
	}
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "taken")
	if err := os.MkdirAll(filepath.Join(taken, "inside"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := WriteFile(taken, []byte("x"), 0o600)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("writing over a folder gave %v, and left %v", err, left)
	}
}
