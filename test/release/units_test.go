package release

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/internal/testkit/need"
	"sitehub/test/rig"
)

func TestTheUnitsAreSoundAndRestartACrash(t *testing.T) {
	t.Parallel()
	analyze := need.Program(t, "systemd-analyze")
	dir := t.TempDir()
	var units []string
	for name, program := range map[string]string{"sitehub.service": "hub", "sitehub-site@.service": "site"} {
		unit := read(t, rig.Root(), "internal", "release", "systemd", name)
		rig.Contains(t, unit, "\nExecStart="+program+" ", "\nRestart=always\n", "\nStartLimitIntervalSec=0\n")
		if strings.Contains(unit, "RestartPreventExitStatus") {
			t.Errorf("%s spares an exit status, and Go exits 2 on a panic", name)
		}
		// systemd-analyze wants a program that is installed.
		unit = strings.Replace(unit, "\nExecStart="+program, "\nExecStart=true", 1)
		units = append(units, rig.WriteFile(t, filepath.Join(dir, name), unit))
	}
	// It passes a unit with a key that it does not know, and only says so.
	out := rig.Try(t, exec.Command(analyze, append([]string{"verify"}, units...)...))
	if out.Status != 0 || strings.Contains(out.Stdout+out.Stderr, "sitehub") {
		t.Errorf("systemd-analyze verify: %+v", out)
	}
}
