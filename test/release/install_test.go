// Package release installs Sitehub as its users do.
package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"sitehub/internal/version"
	"sitehub/test/rig"
)

// onlyInCI skips the test elsewhere, where a release's build flags would have every dependency compiled again.
func onlyInCI(t *testing.T) {
	t.Helper()
	if os.Getenv("CI") == "" {
		t.Skip("this test builds a release; set CI=1 to run it")
	}
	t.Parallel()
}

// goCommand runs in the source tree. It builds as a release does, so that the
// tests compile everything once between them.
func goCommand(t *testing.T, env []string, args ...string) {
	command := exec.Command("go", args...)
	command.Dir = rig.Root()
	command.Env = append(append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath "+os.Getenv("GOFLAGS")), env...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// checkPrograms runs the programs in dir, away from the source and with nothing on the PATH.
func checkPrograms(t *testing.T, dir string) {
	run := func(program string, args ...string) string {
		command := exec.Command(filepath.Join(dir, program), args...)
		command.Dir = t.TempDir()
		command.Env = []string{"HOME=" + command.Dir, "TMPDIR=" + command.Dir}
		return rig.Must(t, command)
	}
	for _, program := range []string{"hub", "site", "replay"} {
		rig.Contains(t, run(program, "--version"), program+" "+version.Number)
	}
	rig.Contains(t, run("hub", "demo", "--once", "--listen", "127.0.0.1:0"), "list_sites", "east-lab", "done", "/mcp")
}

func TestTheArchiveInstalls(t *testing.T) {
	onlyInCI(t)
	out, name := t.TempDir(), fmt.Sprintf("sitehub_%s_%s_%s", version.Number, runtime.GOOS, runtime.GOARCH)
	goCommand(t, nil, "run", "./internal/release", "--no-packages", "--out", out, "--platforms", runtime.GOOS+"/"+runtime.GOARCH)
	archive := name + ".tar.gz"
	if got, want := read(t, out, "SHA256SUMS"), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, out, archive))), archive); got != want {
		t.Errorf("SHA256SUMS is %q, want %q", got, want)
	}
	rig.Must(t, exec.Command("tar", "-xzf", filepath.Join(out, archive), "-C", out))
	dir := filepath.Join(out, name)
	checkPrograms(t, dir)
	rig.Contains(t, read(t, dir, "docs", "production.md"), "systemd")
	rig.Contains(t, read(t, dir, "licenses", "github.com", "coder", "websocket", "LICENSE.txt"), "Copyright")
	if runtime.GOOS == "linux" {
		rig.Contains(t, read(t, dir, "systemd", "sitehub.service"), "hub serve")
		rig.Contains(t, read(t, dir, "systemd", "sitehub-site@.service"), "site run")
	}
}

func TestGoInstallWorks(t *testing.T) {
	onlyInCI(t)
	dir := t.TempDir()
	goCommand(t, []string{"GOBIN=" + dir}, "install", "./cmd/...")
	checkPrograms(t, dir)
}
