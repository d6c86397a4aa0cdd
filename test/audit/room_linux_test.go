package audit_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/test/rig"
)

// inShell has a script run the command, as "$@".
func inShell(command *exec.Cmd, script string) *exec.Cmd {
	command.Args = append([]string{"sh", "-c", script, "sh", command.Path}, command.Args[1:]...)
	command.Path = "/bin/sh"
	return command
}

func TestABackupIsNotBlamedForALackOfRoom(t *testing.T) {
	t.Parallel()
	fixture := copyDir(t, filepath.Join("testdata", "0.1.0"))
	restore := rig.Command(t, "hub", "restore", filepath.Join(fixture, "backup.zip"), "--data", t.TempDir())
	out := rig.Try(t, inShell(restore, `ulimit -f 8; exec "$@"`))
	expect(t, out, 1, "could not be unpacked", "file too large")
	if strings.Contains(out.Stderr, "not a whole backup") {
		t.Error(out.Stderr)
	}

	backup := func() *exec.Cmd { return rig.Command(t, "hub", "backup", "-", "--data", filepath.Join(fixture, "hub")) }
	expect(t, rig.Try(t, inShell(backup(), `exec "$@" > /dev/full`)), 1, "no space left")

	terminal, shown := newTerminal(t)
	command := backup()
	command.Stdout = terminal
	if command.Run() == nil || shown() != "" {
		t.Error("the keys were written to a terminal")
	}
}
