// Package rig starts the built programs for the end-to-end tests.
package rig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 60 * time.Second

// These tests mostly wait for other processes, so the default of one test to a
// core would leave the cores idle. A -parallel on the command line still wins.
func init() {
	testing.Init()
	if err := flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
}

// Root returns the top of the source tree.
var Root = sync.OnceValue(func() string {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(string(module))
})

// Cached runs fill, one process at a time, in a folder that outlives the test run.
func Cached(name string, fill func(dir string) error) (string, error) {
	sum := sha256.Sum256([]byte(Root()))
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sitehub-test-%d-%x", os.Getuid(), sum[:6]), name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	return dir, fill(dir)
}

// Command returns a command for hub, site or replay, free of the settings of whoever runs the tests.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	build := plainPrograms
	if keepsRunning(args) && detectsRaces(t) {
		build = racePrograms
	}
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(filepath.Join(dir, program), args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "HUB_") || strings.HasPrefix(entry, "SITE_")
	})
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0")
	return command
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a command to its end.
func Try(t testing.TB, command *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(3*Patience, func() { _ = command.Process.Kill() }).Stop()
	if _, exited := errors.AsType[*exec.ExitError](command.Wait()); !exited && command.ProcessState == nil {
		t.Fatalf("%s did not run", command)
	}
	return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Must runs a command that should succeed, and returns its output, trimmed.
func Must(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	out := Try(t, command)
	if out.Status != 0 {
		t.Fatalf("%s: exit status %d\n%s%s", command, out.Status, out.Stdout, out.Stderr)
	}
	return strings.TrimSpace(out.Stdout)
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Contains fails the test unless text has every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// WriteFile writes text to a path and returns the path.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
