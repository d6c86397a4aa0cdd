package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/stores"
	"sitehub/internal/testkit/biglog"
	"sitehub/test/rig"
)

func TestReplayReadsACopyThatItCannotWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	biglog.Write(t, dir, "", biglog.Shape{Events: 20, EventsPerDay: 100, Sites: 1, People: 1})
	stopped := readOnlyCopy(t, dir, "hub.db")

	store, err := stores.In(dir, "").Open(t.Context())
	check(t, err)
	defer store.Close()
	log := events.NewLog(store)
	defer log.Close()
	check(t, log.Append(events.Directory, events.AnyRevision, events.Encode(events.ByHub("run"), events.TagCreated{Tag: "Newest"})))

	for _, c := range []struct{ dir, want string }{
		{stopped, "JobEnded"},
		{readOnlyCopy(t, dir, "hub.db", "hub.db-wal"), "Newest"},
		{readOnlyCopy(t, dir, "hub.db", "hub.db-wal", "hub.db-shm"), "Newest"},
	} {
		expect(t, rig.Try(t, withoutPrivileges(t, rig.Command(t, "replay", "events", "--data", c.dir))), 0, c.want)
		expect(t, rig.Try(t, withoutPrivileges(t, rig.Command(t, "replay", "verify", "--data", c.dir))), 0, "verifies")
	}
}

func readOnlyCopy(t *testing.T, from string, files ...string) string {
	dir, err := os.MkdirTemp("", "sitehub-copy-") //nolint:usetesting // another user cannot enter t.TempDir
	check(t, err)
	t.Cleanup(func() {
		check(t, os.Chmod(dir, 0o700))
		check(t, os.RemoveAll(dir))
	})
	for _, file := range files {
		check(t, os.WriteFile(filepath.Join(dir, file), []byte(read(t, from, file)), 0o444))
	}
	check(t, os.Chmod(dir, 0o555))
	return dir
}

// withoutPrivileges has root, whom no permission stops, run a command as nobody.
func withoutPrivileges(t *testing.T, command *exec.Cmd) *exec.Cmd {
	if os.Geteuid() != 0 {
		return command
	}
	const nobody = 65534
	within := filepath.Join(readOnlyCopy(t, ""), "program") // the programs' own folder is private
	check(t, os.Link(command.Path, within))
	command.Path = within
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return command
}
