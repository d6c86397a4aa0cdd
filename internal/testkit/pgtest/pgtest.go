// Package pgtest runs a real PostgreSQL server for a test.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"sitehub/internal/testkit/need"
)

// Server is a cluster of its own on a loopback port. Call Stop and Restart from the test's goroutine.
type Server struct {
	t         testing.TB
	bin, dir  string
	port      int
	password  string
	account   *syscall.SysProcAttr
	databases atomic.Int64
	durable   bool

	process *os.Process // nil while stopped
	exited  chan struct{}
}

// Start makes a cluster, starts it, and removes it when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, rand.Text())
	initdb := s.command("initdb", "-D", "data", "-U", "hub", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	s.startOnFreePort()
	return s
}

// newServer makes a server's folder, which has only the file of its password.
func newServer(t testing.TB, password string) *Server {
	t.Helper()
	s := &Server{t: t, bin: programs(t), password: password}
	var err error
	s.dir, err = os.MkdirTemp("", "pgtest") //nolint:usetesting // another user could not reach into t.TempDir
	s.must(err)
	t.Cleanup(func() {
		s.Stop()
		s.must(os.RemoveAll(s.dir))
	})
	passwordFile := filepath.Join(s.dir, "password")
	s.must(os.WriteFile(passwordFile, []byte(s.password), 0o600))
	s.account, err = unprivileged(s.dir, passwordFile)
	s.must(err)
	return s
}

func (s *Server) startOnFreePort() {
	s.t.Helper()
	s.port = need.Port(s.t)
	s.must(s.start())
}

// programs returns the folder of the server's programs, which Debian keeps off PATH.
func programs(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(need.Program(t, "initdb"))
}

// URL creates an empty database and returns its URL, password included.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("log%d", s.databases.Add(1))
	if err := s.exec(`CREATE DATABASE ` + name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// PID is the id of the running server's first process, whose children do its work.
func (s *Server) PID() int { return s.process.Pid }

// Stop ends the server as a crash would: at once, and without a checkpoint.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT) // it may have ended already
		<-s.exited
		s.process = nil
	}
}

// Restart stops the server if it is running, and returns once it answers again on the same port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.must(s.start())
}

// MakeDurable restarts the server with PostgreSQL's own defaults, which wait for the disk. It is for benchmarks.
func (s *Server) MakeDurable() {
	s.t.Helper()
	s.durable = true
	s.Restart()
}

func (s *Server) start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server := s.command("postgres", "-D", "data", "-p", strconv.Itoa(s.port), "-h", "127.0.0.1", "-k", "")
	if !s.durable {
		// Tests crash the server and never the machine, so what the system has been handed is safe without fsync.
		server.Args = append(server.Args, "-c", "shared_buffers=32MB", "-c", "fsync=off", "-c", "wal_retrieve_retry_interval=100ms")
	}
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = server.Process, exited
	go func() {
		defer close(exited)
		_ = server.Wait() // its log says more
	}()

	for deadline := time.After(time.Minute); ; {
		if err = s.exec(`SELECT`); err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		s.Stop()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, output)
	}
}

func (s *Server) command(name string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, name), arguments...)
	command.Dir, command.SysProcAttr = s.dir, s.account
	return command
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://hub:%s@127.0.0.1:%d/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
