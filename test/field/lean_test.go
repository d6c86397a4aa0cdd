package field

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// It leaves out the program's own pages: how many of those count as resident is up to the kernel.
// BenchmarkIdleConnector gives the whole.
func TestAnIdleConnectorGivesItsMemoryBack(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("resident memory is measured on Linux")
	}
	rig.WithoutRace(t) // it takes more memory than the connector does
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	server.Tool("read_log", rig.Reads, rig.Says(strings.Repeat("x", 5e6)))
	const withARule = `siteRoles: {operator: {rules: [{tools: ["*"], when: 'has(args.path) && !under(args.path, "/data")', effect: deny}]}}`
	site, ana := lab(t, server.Settings()+withARule)
	megabytes := func() float64 {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", site.PID()))
		_, resident, _ := strings.Cut(string(status), "RssAnon:")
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
	// It needs about 7 MB, and Go's runtime may keep several more that are free.
	rig.Eventually(t, "it is under 20 MB", func() bool { return megabytes() < 20 })
	t.Logf("resident: %.1f MB at the start, %.1f after 5 MB answers, %.1f once idle", fresh, busy, megabytes())
}
