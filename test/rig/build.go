package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Each returns the folder of hub, site and replay.
var (
	plainPrograms = sync.OnceValues(func() (string, error) { return buildPrograms(false) })
	racePrograms  = sync.OnceValues(func() (string, error) { return buildPrograms(true) })
)

func buildPrograms(race bool) (string, error) {
	// Looking at the sources tells go test that its cached result depends on them.
	for _, dir := range []string{"actors", "cmd", "docs", "events", "internal", "projections"} {
		_ = filepath.WalkDir(filepath.Join(Root(), dir), func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
	raceFlag := fmt.Sprint("-race=", race)
	return Cached("bin"+raceFlag, func(dir string) error {
		command := exec.Command("go", "build", raceFlag, "-ldflags=-w", "-o", dir, "./cmd/...")
		command.Dir = Root()
		if race {
			command.Env = append(os.Environ(), "CGO_ENABLED=1")
		}
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
}

// keepsRunning reports whether a command line starts a hub or a connector. Those are
// worth the race detector's cost; a command that makes one request and exits is not.
func keepsRunning(args []string) bool {
	return len(args) > 0 && slices.Contains([]string{"serve", "run", "demo"}, args[0])
}

// withoutRace holds the names of the tests that have called WithoutRace.
var withoutRace sync.Map

// WithoutRace keeps the race detector out of the programs that a test and its subtests
// start. It is for a test that measures their memory or CPU time, or moves many megabytes.
func WithoutRace(t testing.TB) { withoutRace.Store(t.Name(), true) }

// detectsRaces reports whether a test's hubs and connectors run under the race detector.
// SITEHUB_TEST_RACE asks for that without compiling the tests themselves for it.
func detectsRaces(t testing.TB) bool {
	for name := range withoutRace.Range {
		if strings.HasPrefix(t.Name()+"/", fmt.Sprint(name, "/")) {
			return false
		}
	}
	info, _ := debug.ReadBuildInfo()
	return os.Getenv("SITEHUB_TEST_RACE") != "" || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
