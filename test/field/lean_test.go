package field

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestIdleConnectorStaysUnder25MB(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("resident memory is measured on Linux")
	}
	// Always without the race detector, which takes more than the connector does.
	dir, err := rig.Cached("lean", func(dir string) error {
		build := exec.Command("go", "build", "-o", dir, "./cmd/site")
		build.Dir = rig.Root()
		return build.Run()
	})
	if err != nil {
		t.Fatal(err)
	}
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	server.Tool("read_log", rig.Reads, rig.Says(strings.Repeat("x", 5e6)))
	hub := rig.NewHub(t)
	site, ana := hub.Join("lab", server.Settings()), hub.Assistant("ana")
	site.Process = rig.Start(t, exec.Command(filepath.Join(dir, "site"), "run", "--dir", site.Dir))
	site.AwaitConnected()
	megabytes := func() float64 {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", site.PID()))
		_, resident, _ := strings.Cut(string(status), "VmRSS:")
		var kibibytes float64
		if _, err := fmt.Sscan(resident, &kibibytes); err != nil {
			t.Fatal(err)
		}
		return kibibytes * 1024 / 1e6
	}

	fresh := megabytes()
	for range 100 {
		answers(t, ana.Call("status", atLab), "ok")
	}
	for range 2 {
		rig.Contains(t, ana.Call("read_log", atLab).Text(), "was cut")
	}
	busy := megabytes()
	rig.Eventually(t, "it is under 25 MB", func() bool { return megabytes() < 25 })
	t.Logf("resident: %.1f MB at the start, %.1f after 5 MB answers, %.1f once idle", fresh, busy, megabytes())
}
