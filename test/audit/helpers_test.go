// Package audit_test uses the built programs as an auditor would, and as an
// operator with something to hide would.
package audit_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/stores"
	"sitehub/test/rig"
)

// newServer has the tool look, which reads, and the tool change, which does not.
func newServer(t testing.TB) *rig.Server {
	server := rig.NewServer(t)
	server.Tool("look", true, func(context.Context, rig.ToolCall) string { return "seen" })
	server.Tool("change", false, func(context.Context, rig.ToolCall) string { return "changed" })
	return server
}

func mustCall(t testing.TB, assistant *rig.Assistant, tool, arguments string) {
	t.Helper()
	if result := assistant.Call(tool, arguments); result.IsError {
		t.Fatalf("%s %s: %s", tool, arguments, result.Text())
	}
}

func replay(t testing.TB, args ...string) rig.Output {
	t.Helper()
	return rig.Try(t, rig.Command(t, "replay", args...))
}

// expect checks a command's exit status, and that it printed every part.
func expect(t testing.TB, out rig.Output, status int, parts ...string) {
	t.Helper()
	if out.Status != status {
		t.Errorf("exit status %d, want %d\n%s%s", out.Status, status, out.Stdout, out.Stderr)
	}
	rig.Contains(t, out.Stdout+out.Stderr, parts...)
}

func save(t testing.TB, name, text string) string {
	t.Helper()
	return rig.WriteFile(t, filepath.Join(t.TempDir(), name), text)
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyDir(t testing.TB, dir string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), "copy")
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func rootKey(hub *rig.Hub) string { return filepath.Join(hub.Dir, "keys", "root.pub") }

// witness has a site receive a checkpoint over the whole log, and returns the file of all that it has kept.
func witness(hub *rig.Hub, site *rig.Site) string {
	hub.T.Helper()
	site.Stop()
	hub.Do("checkpoint")
	before := strings.Count(rig.Try(hub.T, site.Command("checkpoint")).Stdout, "# ")
	site.Start() // the first keep-alive comes with the tunnel
	var kept string
	rig.Eventually(hub.T, "the site has kept the checkpoint", func() bool {
		kept = rig.Try(hub.T, site.Command("checkpoint")).Stdout
		return strings.Count(kept, "# ") > before
	})
	return save(hub.T, "checkpoints", kept)
}

func readLog(t testing.TB, from stores.Location) (log []events.Event) {
	t.Helper()
	store, err := from.OpenReadOnly(t.Context())
	check(t, err)
	defer store.Close()
	for event, err := range store.Read(t.Context(), events.Query{}) {
		check(t, err)
		log = append(log, event)
	}
	return log
}
