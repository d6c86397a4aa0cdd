package pgtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// StartStandby starts a copy of the server that follows it, and has the server's commits wait for that copy.
func (s *Server) StartStandby() *Server {
	s.t.Helper()
	standby := newServer(s.t, s.password)
	standby.copyFrom(s)
	standby.startOnFreePort()
	s.requireStandby()
	return standby
}

// Follow makes a stopped server the standby of another, as StartStandby would. It keeps its port and loses its data.
func (s *Server) Follow(primary *Server) {
	s.t.Helper()
	s.must(os.RemoveAll(filepath.Join(s.dir, "data")))
	s.copyFrom(primary)
	s.must(s.start())
	primary.requireStandby()
}

func (s *Server) copyFrom(primary *Server) {
	s.t.Helper()
	copying := s.command("pg_basebackup", "-D", "data", "-d", primary.url("postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if output, err := copying.CombinedOutput(); err != nil {
		s.t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
}

// requireStandby has the server's commits wait for a standby, and returns once it has one.
func (s *Server) requireStandby() {
	s.t.Helper()
	s.must(s.exec(`ALTER SYSTEM SET synchronous_standby_names = '*'`))
	s.must(s.exec(`SELECT pg_reload_conf()`))
	s.AwaitStandby()
}

// StopWaiting has the server commit without its standby.
func (s *Server) StopWaiting() {
	s.t.Helper()
	s.must(s.exec(`ALTER SYSTEM RESET synchronous_standby_names`))
	s.must(s.exec(`SELECT pg_reload_conf()`))
}

// AwaitStandby waits until a standby has caught up with the server, and its commits wait for that standby.
func (s *Server) AwaitStandby() {
	s.t.Helper()
	s.await(`SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'`)
}

// Promote makes a standby take writes.
func (s *Server) Promote() {
	s.t.Helper()
	s.must(s.exec(`SELECT pg_promote()`))
}

// WithStandby adds a standby's address to a URL of the server.
func (s *Server) WithStandby(url string, standby *Server) string {
	return strings.Replace(url, fmt.Sprintf(":%d/", s.port), fmt.Sprintf(":%d,127.0.0.1:%d/", s.port, standby.port), 1)
}

// CancelWaits does to each commit that waits for a standby what statement_timeout would, only sooner, until stop is called.
func (s *Server) CancelWaits() (stop func()) {
	stopping := make(chan struct{})
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(20 * time.Millisecond):
			}
			if err := s.exec(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`); err != nil {
				s.t.Error(err)
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopping)
		cancelling.Wait()
	})
	s.t.Cleanup(stop)
	return stop
}

// DropWaiter waits until a commit waits for a standby, and ends its connection.
func (s *Server) DropWaiter() {
	s.t.Helper()
	s.await(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
}

// await repeats a query until it finds a row.
func (s *Server) await(query string) {
	s.t.Helper()
	s.must(s.exec(`DO $$ BEGIN LOOP
		PERFORM pg_stat_clear_snapshot();
		` + strings.Replace(query, "SELECT", "PERFORM", 1) + `;
		EXIT WHEN FOUND;
		PERFORM pg_sleep(0.01);
	END LOOP; END $$`))
}
