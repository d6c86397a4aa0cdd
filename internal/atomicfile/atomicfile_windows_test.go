package atomicfile

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

func TestOnlyAPrivateFileIsClosedToEveryone(t *testing.T) {
	const everyone = ";WD)"
	dir := t.TempDir()
	open, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;" + everyone)
	if err != nil {
		t.Fatal(err)
	}
	permissions, _, _ := open.DACL()
	err = windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, permissions, nil)
	if err != nil {
		t.Fatal(err)
	}
	allows := func(path, what string) bool {
		security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(security.String(), what)
	}
	for mode, want := range map[fs.FileMode]bool{0o600: false, 0o644: true} {
		path := filepath.Join(dir, mode.String())
		if err := WriteFile(path, []byte("x"), mode); err != nil {
			t.Fatal(err)
		}
		if allows(path, everyone) != want {
			t.Errorf("a file of mode %v is open to everyone: %t", mode, !want)
		}
	}
	if err := RestrictFolder(dir); err != nil || allows(dir, "FA;;"+everyone) {
		t.Errorf("everyone can still change the folder: %v", err)
	}
}
