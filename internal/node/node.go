// Package node puts one hub node together: store, ledger, actors and routes.
package node

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/admin"
	"sitehub/internal/calllog"
	"sitehub/internal/endpoint"
	"sitehub/internal/keyring"
	"sitehub/internal/ledger"
	"sitehub/internal/stores"
	"sitehub/internal/version"
	"sitehub/projections"
)

// Options are a node's settings.
type Options struct {
	DataDir string
	KeysDir string // DataDir/keys if empty
	Store   string // SQLite in DataDir if empty
	// URL is where people and sites reach the hub, without a trailing slash.
	URL string
	// LocalOnly refuses requests for any host but this machine, against DNS rebinding.
	LocalOnly bool
	// BehindProxy takes a client's address from X-Forwarded-For.
	BehindProxy   bool
	NewAdminToken bool
	LicenseIssuer ed25519.PublicKey // the hub's root key if nil
	SignIn        SignIn
	Telemetry     Telemetry
	Logger        *slog.Logger
}

// Node is one run of a hub node.
type Node struct {
	Options
	Admin *admin.Admin

	run       string
	keys      *keyring.Ring
	ledger    *ledger.Ledger
	calls     *calllog.Recorder
	actors    *actors.System
	endpoint  *endpoint.Endpoint
	handler   http.Handler
	signIn    signInState
	telemetry telemetryState

	sealing    sync.Mutex
	checkpoint atomic.Pointer[string]
	draining   atomic.Bool

	ctx     context.Context // of the node's own tasks
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	cleanup []func() error // in the order of opening
}

// Start opens the data folder and the store, and rebuilds the hub from its events.
func Start(ctx context.Context, options Options) (_ *Node, err error) {
	n := &Node{Options: options, run: admin.NewID()}
	n.checkpoint.Store(new(""))
	n.ctx, n.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, n.release())
		}
	}()
	if err := n.open(ctx); err != nil {
		return nil, err
	}
	n.calls = calllog.New(n.ledger.Log, n.keys, n.run, n.Logger)
	n.actors = actors.Start(actors.Config{
		Ledger: n.ledger, Keys: n.keys, Calls: n.calls, Run: n.run, Logger: n.Logger,
		Checkpoint: func() string { return *n.checkpoint.Load() },
	})
	n.cleanup = append(n.cleanup, func() error { n.actors.Close(); return nil })
	n.Admin = &admin.Admin{
		Ledger: n.ledger, Actors: n.actors, Keys: n.keys, Run: n.run, Logger: n.Logger, Checkpoint: n.seal, LicenseIssuer: n.LicenseIssuer,
	}
	if n.LicenseIssuer == nil {
		n.Admin.LicenseIssuer = n.keys.Root
	}
	n.endpoint = endpoint.New(endpoint.Config{
		Ledger: n.ledger, Actors: n.actors, Calls: n.calls, Keys: n.keys, Run: n.run, URL: n.URL + "/mcp", Logger: n.Logger,
		Challenge: n.challenge(),
	})
	if err := errors.Join(n.startTelemetry(), n.found(), n.beginRun(ctx)); err != nil {
		return nil, err
	}
	if err := n.startJobs(); err != nil {
		return nil, err
	}
	if n.handler, err = n.routes(); err != nil {
		return nil, err
	}
	n.tasks.Go(n.keepSealing)
	n.tasks.Go(func() { n.Admin.KeepCheckingIn(n.ctx) })
	n.tasks.Go(func() { n.every(calllog.FlushInterval, n.calls.Flush) })
	return n, nil
}

func (n *Node) open(ctx context.Context) error {
	unlock, err := LockDataDir(n.DataDir)
	if err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, unlock)
	store, err := stores.In(n.DataDir, n.Store).Open(ctx)
	if err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, store.Close)
	if n.ledger, err = ledger.Open(ctx, store); err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, func() error { n.ledger.Close(); return nil })
	n.KeysDir = cmp.Or(n.KeysDir, KeysDir(n.DataDir))
	n.keys, err = openKeys(n.KeysDir, ledger.Get(n.ledger, func(s *projections.State) ed25519.PublicKey { return s.RootKey }))
	return err
}

// beginRun ends the runs that did not end themselves, and logs this one.
func (n *Node) beginRun(ctx context.Context) error {
	if err := n.bury(ctx, ledger.Get(n.ledger, (*projections.State).OpenRuns)); err != nil {
		return err
	}
	host, _ := os.Hostname()
	return n.ledger.Record(events.Nodes, events.ByHub(n.run), events.RunStarted{Run: n.run, Host: host, Release: version.Number})
}

// bury accounts for the calls of lost runs first, so that it is tried again if it is cut short.
func (n *Node) bury(ctx context.Context, runs []string) error {
	if len(runs) == 0 {
		return nil
	}
	if err := n.actors.RecoverCalls(ctx, runs); err != nil {
		return err
	}
	var lost []events.Body
	for _, run := range runs {
		n.Logger.Warn("a run of a hub node ended without stopping", "run", run)
		lost = append(lost, events.RunLost{Run: run})
	}
	return n.ledger.Record(events.Nodes, events.ByHub(n.run), lost...)
}

func (n *Node) every(interval time.Duration, task func()) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			task()
		case <-n.ctx.Done():
			return
		}
	}
}

func (n *Node) ServeHTTP(w http.ResponseWriter, r *http.Request) { n.handler.ServeHTTP(w, r) }

// Drain fails /readyz and ends the requests that would never end by themselves.
func (n *Node) Drain() {
	n.draining.Store(true)
	n.endpoint.Drain()
}

// Close closes the tunnels, logs the end of the run and seals the log.
// The HTTP server in front should have finished its requests first.
func (n *Node) Close() error {
	n.Drain()
	n.endpoint.Wait()
	n.actors.Close()
	n.stop()
	n.tasks.Wait()
	n.calls.Flush()
	err := n.ledger.Record(events.Nodes, events.ByHub(n.run), events.RunStopped{Run: n.run})
	if err == nil {
		_, err = n.seal()
	}
	return errors.Join(err, n.release())
}

func (n *Node) release() (err error) {
	n.stop()
	for i := len(n.cleanup) - 1; i >= 0; i-- {
		err = errors.Join(err, n.cleanup[i]())
	}
	return err
}
