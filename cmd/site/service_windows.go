package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
)

const (
	// stopHint is how long Windows is asked to wait for the connector's calls to finish.
	stopHint = 70 * time.Second
	// eventID is the same for every line of the log.
	eventID = 1
)

// runAsService runs a connector under the service manager, which gives it neither signals nor a standard error.
func runAsService(ctx context.Context, name string, run func(context.Context) error) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// A service starts in System32, which is no place for the files that its servers write.
	if err := os.Chdir(filepath.Dir(program)); err != nil {
		return err
	}
	log, err := eventlog.Open(name)
	if err != nil {
		return err
	}
	defer log.Close()
	return svc.Run(name, managed{ctx, run, log})
}

type managed struct {
	ctx context.Context
	run func(context.Context) error
	log *eventlog.Log
}

// Execute implements svc.Handler.
func (m managed) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	lines, stderr, err := os.Pipe()
	if err != nil {
		m.fail(err)
	}
	os.Stderr = stderr
	go m.copyToLog(lines)

	ctx, stop := context.WithCancel(m.ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- m.run(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case err := <-ended:
			if ctx.Err() == nil {
				m.fail(err)
			}
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32(stopHint.Milliseconds())}
				stop()
			} else {
				status <- request.CurrentStatus
			}
		}
	}
}

// fail exits at once, because Windows restarts only a service that ends without saying that it has stopped.
func (m managed) fail(cause error) {
	_ = m.log.Error(eventID, fmt.Sprint("the connector has ended: ", cause)) // there is nowhere else to say it
	os.Exit(1)
}

func (m managed) copyToLog(from io.Reader) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		write := m.log.Info
		if strings.Contains(line, " level=ERROR ") {
			write = m.log.Error
		} else if strings.Contains(line, " level=WARN ") {
			write = m.log.Warning
		}
		_ = write(eventID, strings.TrimSpace(line)) // there is nowhere else to say it
	}
}
