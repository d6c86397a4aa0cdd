//go:build unix

package connector

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate puts a server in a process group of its own, so that it can be
// stopped with all its children, and so that Ctrl-C reaches only the connector.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(command.SysProcAttr)
}

func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) } // it may have gone already
func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
