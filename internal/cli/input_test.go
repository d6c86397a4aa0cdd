package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASecretIsReadHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for _, saved := range []string{"ab", " ab\r\n\r\n", "\ufeffab\n", "\xff\xfea\x00b\x00\r\x00\n\x00", "\xfe\xff\x00a\x00b"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadSecret(path); got != "ab" || err != nil {
			t.Errorf("%q is read as %q, %v", saved, got, err)
		}
	}
}
