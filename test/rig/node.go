package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"sitehub/internal/testkit/need"
)

// packages installs test/node's packages outside the source tree, unless they are there already.
var packages = sync.OnceValues(func() (string, error) {
	return Cached("node", func(dir string) error {
		manifest, err1 := os.ReadFile(filepath.Join(Root(), "test", "node", "package.json"))
		lock, err2 := os.ReadFile(filepath.Join(Root(), "test", "node", "package-lock.json"))
		stamp := filepath.Join(dir, "installed")
		if installed, _ := os.ReadFile(stamp); err1 != nil || err2 != nil || bytes.Equal(installed, lock) {
			return errors.Join(err1, err2)
		}
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o600), os.WriteFile(filepath.Join(dir, "package-lock.json"), lock, 0o600)); err != nil {
			return err
		}
		install := exec.Command("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=0")
		install.Dir = dir
		if output, err := install.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return os.WriteFile(stamp, lock, 0o600)
	})
})

// NodePackages returns a folder whose node_modules has the official MCP packages.
// It skips the test without Node, or where they cannot be installed.
func NodePackages(t testing.TB) string {
	t.Helper()
	need.Program(t, "node")
	need.Program(t, "npm")
	dir, err := packages()
	if err != nil {
		need.Missing(t, fmt.Sprintf("the npm packages of test/node (%.500v)", err))
	}
	return dir
}

// NodeScript returns a command that runs JavaScript, as a module that can import those packages.
func NodeScript(t testing.TB, source string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command("node", append([]string{"--input-type=module", "--eval", source, "--"}, args...)...)
	command.Dir = NodePackages(t)
	return command
}
