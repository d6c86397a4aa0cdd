package release

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sitehub/internal/testkit/need"
	"sitehub/internal/version"
	"sitehub/test/rig"
)

// onlyIfAsked skips a test whose builds would take CI past its time limit.
func onlyIfAsked(t *testing.T, variable, builds string) {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("this test builds %s; set %s=1 to run it", builds, variable)
	}
	t.Parallel()
}

func glob(t *testing.T, path ...string) []string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(path...)) // the patterns are sound
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", filepath.Join(path...))
	}
	return found
}

func TestThePackagesInstallUpgradeAndGoWithoutTheKeyOrTheSettings(t *testing.T) {
	onlyIfAsked(t, "SITEHUB_TEST_PACKAGES", "nfpm")
	if os.Getuid() != 0 {
		t.Skip("this test makes accounts in a folder of its own, for which it must be root")
	}
	need.Program(t, "dpkg")
	need.Program(t, "systemd-sysusers")
	build := func(revision string) string {
		out := t.TempDir()
		goCommand(t, nil, "run", "./internal/release", "--out", out, "--platforms", "linux/"+runtime.GOARCH, "--revision", revision)
		return out
	}
	first, second := build("1"), build("2")
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "var/lib/dpkg/updates"), 0o755); err != nil {
		t.Fatal(err)
	}
	dpkg := func(args ...string) string {
		t.Helper()
		// The folder has no shell to run the scripts in, and no systemd.
		within := []string{"--root", root, "--log", filepath.Join(root, "dpkg.log"), "--force-script-chrootless", "--force-depends"}
		return rig.Must(t, exec.Command("dpkg", append(within, args...)...))
	}
	site := filepath.Join(root, "usr/bin/site")

	dpkg(append([]string{"--install"}, glob(t, first, "*.deb")...)...)
	checkPrograms(t, filepath.Join(root, "usr/bin"))
	rig.Contains(t, read(t, root, "etc/passwd"), "sitehub:", "sitehub-site:", ":/var/lib/sitehub-site-home:")
	rig.Contains(t, read(t, root, "usr/lib/systemd/system/sitehub-site@.service"), "site run")
	rig.Contains(t, read(t, root, "usr/share/doc/sitehub/docs/production.md"), "systemd")

	hub := rig.NewHub(t)
	hub.Do("site", "add", "lab", "--tag", "East")
	dir := filepath.Join(root, "var/lib/sitehub-site/lab")
	settings := rig.WriteFile(t, filepath.Join(t.TempDir(), "site.yaml"), rig.SampleServer+rig.MapOperators)
	rig.Must(t, exec.Command(site, "join", "--dir", dir, "--hub", hub.URL, "--invite", hub.Do("invite", "lab"), "--config", settings))
	hubSettings := rig.WriteFile(t, filepath.Join(root, "etc/sitehub/hub.env"), "HUB_LOG_FORMAT=json\n")
	kept := func() string { return read(t, dir, "site.key") + read(t, dir, "site.yaml") + read(t, hubSettings) }
	before := kept()

	dpkg(append([]string{"--install"}, glob(t, second, "*.deb")...)...)
	rig.Contains(t, dpkg("--status", "sitehub-site"), "install ok installed", "Version: "+version.Number+"-2")
	if kept() != before {
		t.Error("the upgrade changed the key or the settings")
	}
	connector := rig.Start(t, exec.Command(site, "run", "--dir", dir))
	connector.Await("connected to the hub")
	connector.Stop()

	dpkg("--remove", "sitehub")
	dpkg("--purge", "sitehub-site")
	for _, program := range []string{"hub", "site", "replay"} {
		if _, err := os.Stat(filepath.Join(root, "usr/bin", program)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is still there: %v", program, err)
		}
	}
	if kept() != before {
		t.Error("the removal changed the key or the settings")
	}

	t.Run("the rpm has the same version, program and scripts", func(t *testing.T) {
		query := []string{"--dbpath", t.TempDir(), "--query", "--info", "--list", "--scripts", "--package"}
		rpm := exec.Command(need.Program(t, "rpm"), append(query, glob(t, first, "sitehub-site-*.rpm")...)...)
		described := strings.Join(strings.Fields(rig.Must(t, rpm)), " ")
		rig.Contains(t, described, fmt.Sprintf("Version : %s Release : 1", version.Number), "/usr/bin/site", "systemd-sysusers")
	})
}
