// Package need finds the programs and ports that some tests need.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test for want of something. In CI, which installs
// everything, it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of the first of names that is on PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0]+" on PATH")
	return ""
}
