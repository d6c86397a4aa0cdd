//go:build unix

package connector

import (
	"log/slog"
	"os"
	"os/exec"
	"syscall"
)

// isolate puts a server in a process group of its own, so that it can be
// stopped with all its children, and so that Ctrl-C reaches only the connector.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

// guard ends a server's group even if the connector is killed: a shell in that
// group waits on a pipe that only the connector holds. Without it the server
// would still see its input close, but not every server exits on that.
func guard(server *os.Process, logger *slog.Logger) (release func()) {
	shell := exec.Command("/bin/sh", "-c", "trap '' TERM; read -r connector_is_gone; sleep 2; kill -s KILL 0")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: server.Pid}
	_, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		logger.Debug("the server has no guard against a killed connector", "error", err)
		return func() {}
	}
	return func() { _ = shell.Wait() } // it was killed with its group
}

func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) } // it may have gone already
func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
