package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sitehub/internal/testkit/need"
)

// Process is a running program, which ends with the test.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// Start runs a command in the background.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = p, p, time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // Stop reports the status
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
			t.Errorf("%s crashed or raced", filepath.Base(command.Path))
		}
		if t.Failed() {
			t.Logf("%s %s:\n%s", filepath.Base(command.Path), strings.Join(command.Args[1:], " "), log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (p *Process) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(output)
}

// Log is all that the process has printed.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed text.
func (p *Process) Await(text string) {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%s prints %q", filepath.Base(p.command.Path), text), func() bool {
		if exited := p.Exited(); !strings.Contains(p.Log(), text) && exited {
			p.t.Fatalf("it exited without printing %q", text)
		}
		return strings.Contains(p.Log(), text)
	})
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) } // it may have exited

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Stop asks the process to stop, and fails the test unless it does so cleanly.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	Eventually(p.t, "the process stops", p.Exited)
	if !p.command.ProcessState.Success() {
		p.t.Errorf("%s: %s", filepath.Base(p.command.Path), p.command.ProcessState)
	}
}

// FreeAddress returns a loopback address that is still free when a program is restarted on it.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return need.Address(t)
}
