package connector

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"sitehub/internal/site/siteconfig"
)

// exitGrace is how long a server gets at each step of being stopped.
const exitGrace = 2 * time.Second

// A process is a stdio server, with whatever it has started.
type process struct {
	command       *exec.Cmd
	input, output *os.File
	exited        chan struct{}
}

func startProcess(settings siteconfig.Server, siteDir string, logger *slog.Logger) (*process, error) {
	command, err := commandFor(settings, siteDir)
	if err != nil {
		return nil, fmt.Errorf("it cannot be started: %w", err)
	}
	isolate(command)

	// Pipes of our own, because Wait would close its pipes before the last answer was read.
	stdin, input, err1 := os.Pipe()
	output, stdout, err2 := os.Pipe()
	logs, stderr, err3 := os.Pipe()
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
	p := &process{command: command, input: input, output: output, exited: make(chan struct{})}
	err = errors.Join(err1, err2, err3)
	if err == nil {
		err = command.Start()
	}
	closeAll(stdin, stdout, stderr)
	if err != nil {
		closeAll(input, output, logs)
		return nil, fmt.Errorf("it cannot be started: %w", err)
	}
	go p.await(guard(command.Process, logger))
	go logLines(logs, logger)
	return p, nil
}

// await waits for the server to exit, and then ends whatever it has left running.
func (p *process) await(release func()) {
	_ = p.command.Wait()    // stop reports the status
	kill(p.command.Process) // its children may hold the pipes open
	release()
	close(p.exited)
}

// stop asks, then tells, then forces the server to exit, and returns how it did.
func (p *process) stop() string {
	defer closeAll(p.output)
	closeAll(p.input)
	for _, next := range []func(*os.Process){terminate, kill} {
		select {
		case <-p.exited:
		case <-time.After(exitGrace):
			next(p.command.Process)
		}
	}
	<-p.exited
	return p.command.ProcessState.String()
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to lose
	}
}

func logLines(from io.ReadCloser, logger *slog.Logger) {
	defer from.Close()
	for lines := bufio.NewReader(from); ; {
		line, _, err := lines.ReadLine() // a long line comes in pieces
		if err != nil {
			return
		}
		if len(line) > 0 {
			logger.Info("server log", "line", string(line))
		}
	}
}
