package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

// A wine is a Windows of the test's own.
type wine struct {
	t      *testing.T
	prefix string
}

func newWine(t *testing.T) wine {
	need.Program(t, "wine")
	w := wine{t, t.TempDir()}
	// The first program sets Windows up. Until it has been shut down once, its services get no PATH.
	w.runQuietly("wine", "cmd", "/c", "exit")
	w.runQuietly("wineserver", "--wait")
	// A server that outlives its last program keeps services running between commands.
	w.runQuietly("wineserver", "--persistent")
	t.Cleanup(func() {
		w.runQuietly("wineserver", "--kill")
		w.runQuietly("wineserver", "--wait")
	})
	w.runQuietly("wine", "cmd", "/c", "exit")

	// Go takes its randomness from a library that Wine has only after version 8.0. This one forwards to the older call.
	library := w.path("windows/system32/bcryptprimitives.dll")
	if _, err := os.Stat(library); err != nil {
		exports := rig.WriteFile(t, filepath.Join(t.TempDir(), "exports.def"), "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
		rig.Must(t, exec.Command(need.Program(t, "ld"), "-m", "i386pep", "--shared", "--entry", "0", "-o", library, exports))
	}
	return w
}

// path is where a file of drive C: is on this machine.
func (w wine) path(name string) string { return filepath.Join(w.prefix, "drive_c", name) }

func (w wine) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	// Without the last, Wine offers to download Mono and Gecko.
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.prefix, "WINEPREFIX=" + w.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml="}
	return command
}

// runQuietly gives the program no pipes, which the processes that it leaves running would hold open.
func (w wine) runQuietly(program string, args ...string) {
	if err := w.command(program, args...).Run(); err != nil {
		w.t.Errorf("%s %s: %v", program, args, err)
	}
}

func (w wine) site(args ...string) *exec.Cmd {
	return w.command("wine", slices.Concat([]string{`C:\site.exe`}, args, []string{"--dir", `C:\Site Data\lab`})...)
}

// count returns how many processes run a program.
func (w wine) count(program string) (running int) {
	processes, err := procfs.AllProcs()
	if err != nil {
		w.t.Fatal(err)
	}
	for _, process := range processes {
		if name, _ := process.Comm(); name != program { // it may have ended
			continue
		}
		if variables, _ := process.Environ(); slices.Contains(variables, "WINEPREFIX="+w.prefix) {
			running++
		}
	}
	return running
}

func TestTheWindowsConnectorUnderWine(t *testing.T) {
	onlyIfAsked(t, "SITEHUB_TEST_WINE", "the connector for Windows")
	w := newWine(t)
	forWindows := []string{"GOOS=windows", "GOARCH=amd64"}
	goCommand(t, forWindows, "build", "-o", w.path("site.exe"), "./cmd/site")
	goCommand(t, forWindows, "test", "-c", "-vet=off", "-o", w.path("atomicfile.exe"), "./internal/atomicfile")

	t.Run("files are replaced whole, and keys are private", func(t *testing.T) {
		// The exit status says nothing: on Wine 8.0, Go cannot remove a test's temporary folder.
		out := rig.Try(t, w.command("wine", `C:\atomicfile.exe`, "-test.v"))
		rig.Contains(t, out.Stdout, "TestAFileIsReplacedWhole", "TestAFailedWrite", "TestOnlyAPrivateFile")
		if strings.Contains(out.Stdout, "_test.go:") || strings.Contains(out.Stderr, "panic") {
			t.Errorf("%+v", out)
		}
	})

	hub := rig.NewHub(t)
	hub.Do("site", "add", "lab", "--tag", "East")
	lab := &rig.Site{Hub: hub, Label: "lab"}
	// The server leaves a child behind that pays no heed to its input.
	rig.WriteFile(t, w.path("server.cmd"), "@start /b C:\\child.exe settings --dir \"C:\\Site Data\\lab\" >nul 2>&1\r\n@C:\\site.exe sample\r\n")
	if err := os.Link(w.path("site.exe"), w.path("child.exe")); err != nil {
		t.Fatal(err)
	}
	rig.WriteFile(t, w.path("template.yaml"), `
servers: {main: {command: [cmd, /c, 'C:\server.cmd']}}
hubSignIn: {roleMap: [{hubRole: Operators, siteRole: admin}]}`)
	rig.Must(t, w.site("join", "--hub", hub.URL, "--invite", hub.Do("invite", "lab"), "--config", `C:\template.yaml`))
	ana := hub.Assistant("ana")
	answers := func() bool { return !ana.Call("get_zone_status", `{"site":"lab"}`).IsError }

	connector := rig.Start(t, w.site("run"))
	rig.Eventually(t, "the site answers a call", answers)
	t.Run("a write has its receipt", func(t *testing.T) {
		if result := ana.Call("restart_controller", `{"site":"lab"}`); result.IsError {
			t.Fatal(result.Text())
		}
		finished := hub.Events("--type", "CallFinished", "--tool", "restart_controller")
		rig.Contains(t, string(finished[0].Body), `"receipt":"ey`, `"fate":"ran"`)
		rig.Must(t, hub.Replay("verify"))
	})

	t.Run("a killed connector leaves nothing running", func(t *testing.T) {
		rig.Eventually(t, "the server has its child", func() bool { return w.count("child.exe") == 1 })
		connector.Kill()
		rig.Eventually(t, "the server and its child end", func() bool { return w.count("child.exe")+w.count("site.exe") == 0 })
	})

	t.Run("it is a service", func(t *testing.T) {
		status := func() string { return strings.TrimSpace(rig.Try(t, w.site("service", "status")).Stdout) }
		rig.Contains(t, status(), "not installed")
		rig.Must(t, w.site("service", "install", "--env", "SITE_LOG_LEVEL=debug"))
		rig.Eventually(t, "the service answers a call", answers)
		rig.Contains(t, status(), "running")
		rig.Contains(t, rig.Try(t, w.site("service", "install")).Stderr, "installed already")
		rig.Must(t, w.site("service", "uninstall"))
		rig.Eventually(t, "the site has gone", func() bool { return !lab.View().Connected })
		rig.Eventually(t, "the service is removed", func() bool { return status() == "not installed" })
	})
}
