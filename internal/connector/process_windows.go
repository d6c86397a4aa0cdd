package connector

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps Ctrl-C from reaching a server before the connector has drained its calls.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// terminate ends a server and its children; Windows has no gentler signal.
func terminate(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run()
}

func kill(p *os.Process) { _ = p.Kill() } // it may have gone already
