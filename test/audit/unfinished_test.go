package audit_test

import (
	"context"
	"io/fs"
	"iter"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/stores"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

// firstEvents is a Source of the start of a log.
type firstEvents []events.Event

func (f firstEvents) Read(context.Context, events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for _, event := range f {
			if !yield(event, nil) {
				return
			}
		}
	}
}

// cutShort leaves a store as a copy does that is killed after these events.
func cutShort(t *testing.T, to stores.Location, copied firstEvents) {
	t.Helper()
	store, err := to.Open(t.Context())
	check(t, err)
	defer store.Close()
	check(t, audit.BeginCopy(t.Context(), store))
	_, err = audit.Copy(t.Context(), copied, store, to.OrdersStreams())
	check(t, err)
}

func TestWhatIsCutShortIsRefusedAndResumes(t *testing.T) {
	t.Parallel()
	hub := alone(t)
	hub.Stop()
	log := readLog(t, stores.In(hub.Dir, ""))
	keys := filepath.Join(hub.Dir, "keys")
	backup := filepath.Join(t.TempDir(), "hub.zip")
	hub.Do("backup", backup)

	for name, newStore := range map[string]func(*testing.T) string{
		"SQLite":     func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "copy.db") },
		"PostgreSQL": func(t *testing.T) string { return pgtest.Start(t).URL(t) },
		"KurrentDB":  func(t *testing.T) string { return esdbtest.Start(t).URL() },
	} {
		t.Run("a copy to "+name, func(t *testing.T) {
			t.Parallel()
			to := newStore(t)
			cutShort(t, stores.Location(to), log[:len(log)/2])
			serving := []string{"serve", "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--keys", keys, "--store", to}
			expect(t, rig.Try(t, rig.Command(t, "hub", serving...)), 1, "only part of a log")
			expect(t, replay(t, "verify", "--store", to), 1, "only part of a log")
			other := copyDir(t, filepath.Join("testdata", "0.1.0", "hub"))
			expect(t, replay(t, "copy", "--data", other, "--to", to), 1, "unfinished copy of another log")

			expect(t, replay(t, "copy", "--data", hub.Dir, "--to", to), 0, "the copy verifies")
			if replay(t, "export", "--store", to).Stdout != replay(t, "export", "--data", hub.Dir).Stdout {
				t.Error("the copy's bundle differs from the original's")
			}
			rig.Start(t, rig.Command(t, "hub", serving...)).Await("the hub is ready")
		})
	}

	t.Run("a restore", func(t *testing.T) {
		dir := t.TempDir()
		cutShort(t, stores.In(dir, ""), log[:len(log)/2])
		left := filepath.Join(dir, ".restore-1")
		check(t, os.CopyFS(left, os.DirFS(keys)))
		expect(t, tryServing(hub, "--data", dir), 1, "only part of a log")
		if _, err := os.Stat(left); err == nil {
			t.Error("what an earlier restore left is still there")
		}

		// This one fails at its last step, with its gap declared.
		check(t, os.MkdirAll(filepath.Join(dir, "admin.token", "in the way"), 0o700))
		expect(t, rig.Try(t, hub.Command("restore", backup, "--data", dir)), 1, "admin.token")
		expect(t, tryServing(hub, "--data", dir), 1, "only part of a log")
		check(t, os.RemoveAll(filepath.Join(dir, "admin.token")))

		hub.Do("restore", backup, "--data", dir)
		serve(t, dir).Do("checkpoint")
		expect(t, replay(t, "verify", "--data", dir), 0, "Declared gap")
	})

	t.Run("a restore that is killed has staged no key", func(t *testing.T) {
		// It waits for a database that never answers, with the backup unpacked and verified.
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer silent.Close()
		dir := t.TempDir()
		restore := rig.Start(t, hub.Command("restore", backup, "--data", dir, "--store", "postgres://hub@"+silent.Addr().String()+"/log"))
		check(t, silent.(*net.TCPListener).SetDeadline(time.Now().Add(rig.Patience)))
		conn, err := silent.Accept()
		check(t, err)
		defer conn.Close()
		restore.Kill()
		var left []string
		check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			left = append(left, entry.Name())
			return err
		}))
		if !slices.Contains(left, "hub.db") || slices.Contains(left, "root.key") || slices.Contains(left, "working.json") {
			t.Errorf("it left %v", left)
		}
	})

	t.Run("a backup to standard output", func(t *testing.T) {
		command := hub.Command("backup", "-")
		command.Dir = t.TempDir()
		out := rig.Try(t, command)
		if files, _ := os.ReadDir(command.Dir); out.Status != 0 || len(files) > 0 || !strings.HasPrefix(out.Stdout, "PK") {
			t.Fatalf("exit status %d, files %v: %s", out.Status, files, out.Stderr)
		}
		hub.Do("restore", save(t, "piped.zip", out.Stdout), "--data", t.TempDir())
		expect(t, rig.Try(t, hub.Command("restore", "-", "--data", t.TempDir())), 2, "standard input")
	})
}
