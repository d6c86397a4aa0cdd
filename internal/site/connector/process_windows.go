package connector

import (
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps Ctrl-C from reaching a server before the connector has drained its calls.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// guard does nothing here: a server learns of a killed connector from its closed input.
func guard(*os.Process, *slog.Logger) (release func()) { return func() {} }

// terminate ends a server and its children; Windows has no gentler signal.
func terminate(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}

func kill(p *os.Process) { _ = p.Kill() } // it may have gone already
