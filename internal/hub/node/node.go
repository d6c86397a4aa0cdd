// Package node puts one hub node together: store, ledger, actors and routes.
package node

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/endpoint"
	"sitehub/internal/hub/erasure"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/hub/stores"
	"sitehub/internal/hub/webhook"
	"sitehub/internal/keyring"
	"sitehub/projections"
)

const snapshotInterval = 10 * time.Second

// Options are a node's settings.
type Options struct {
	DataDir string
	KeysDir string // DataDir/keys if empty
	Store   string // SQLite in DataDir if empty
	// Network connects the node to the others on its store. It is nil for a node on its own.
	Network *mesh.Network
	// URL is where people and sites reach the hub, without a trailing slash.
	URL string
	// LocalOnly refuses requests for any host but this machine, against DNS rebinding.
	LocalOnly bool
	// AllowOrigins are the web origins that may call /mcp, besides the hub's own and those of hosted assistants.
	AllowOrigins []string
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
	mesh      *mesh.Member
	calls     *calllog.Recorder
	actors    *actors.System
	jobs      *actors.Jobs
	rollouts  *actors.Rollouts
	endpoint  *endpoint.Endpoint
	handler   http.Handler
	signIn    signInState
	telemetry telemetryState

	sealing    sync.Mutex
	checkpoint atomic.Pointer[string]
	draining   context.Context // ends when the node begins to stop
	beginDrain context.CancelFunc
	lost       chan struct{} // closed once the log says that this run has ended
	failed     chan error    // takes the first reason for which the node must not go on
	elders     []string      // the runs that were open when this one began
	reprieved  []string      // the elders that have answered a roll call, and been given more time for a link
	witnessed  witnessed

	ctx     context.Context // of the node's own tasks
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	cleanup []func() error // in the order of opening
}

// Start opens the data folder and the store, and rebuilds the hub from its events.
func Start(ctx context.Context, options Options) (_ *Node, err error) {
	n := &Node{Options: options, run: manage.NewID(), lost: make(chan struct{}), failed: make(chan error, 1)}
	n.witnessed.accounted = map[tlog.Hash]bool{}
	n.checkpoint.Store(new(""))
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.draining, n.beginDrain = context.WithCancel(n.ctx)
	defer func() {
		if err != nil {
			err = errors.Join(err, n.release())
		}
	}()
	if err := n.open(ctx); err != nil {
		return nil, err
	}
	n.calls = calllog.New(n.ledger.Log, n.keys, n.run, n.Logger)
	n.calls.KeepsArgumentsOut = func(call projections.Call) bool {
		return ledger.Get(n.ledger, func(s *projections.State) bool { return s.KeepsArgumentsOut(call) })
	}
	approvals := approval.New(n.ledger, n.keys, n.URL, n.Logger)
	n.actors = actors.Start(actors.Config{
		Ledger: n.ledger, Keys: n.keys, Calls: n.calls, Mesh: n.mesh, Run: n.run, Logger: n.Logger,
		Checkpoint: func() string { return *n.checkpoint.Load() }, Witness: n.witness, Approvals: approvals,
	})
	n.cleanup = append(n.cleanup, func() error { n.actors.Close(); return nil })
	jobStore := jobstore.New(n.ledger, n.keys)
	n.Admin = &admin.Admin{
		Hub:    manage.Hub{Ledger: n.ledger, Keys: n.keys, Run: n.run},
		Actors: n.actors.Operator, JobStore: jobStore, Logger: n.Logger, Checkpoint: n.seal, LicenseIssuer: n.LicenseIssuer,
		Erasures: &erasure.Service{Ledger: n.ledger, Keys: n.keys},
		HubTools: endpoint.HubToolCount(), Approvals: approvals,
		Rollouts: &rollouts.Service{Ledger: n.ledger, Jobs: jobStore, Calls: n.calls, Approvals: approvals, Run: n.run, Logger: n.Logger},
	}
	n.Admin.Webhooks = webhook.New(webhook.Config{Hub: n.Admin.Hub, HubURL: n.URL, Logger: n.Logger})
	n.Admin.Prunings = n.newPrunings()
	if n.LicenseIssuer == nil {
		n.Admin.LicenseIssuer = n.keys.Root
	}
	n.endpoint = endpoint.New(endpoint.Config{
		Ledger: n.ledger, Actors: n.actors.Calls, Calls: n.calls, Keys: n.keys, Run: n.run, URL: n.URL + "/mcp", Logger: n.Logger,
		Jobs: jobStore, Rollouts: n.Admin.Rollouts, Approvals: approvals, Challenge: n.challenge(),
	})
	n.endpoint.Join(n.mesh)
	// A newcomer is refused before it can certify keys or issue a token.
	replaced, err := n.checkRivals(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(n.startTelemetry(), n.found()); err != nil {
		return nil, err
	}
	beforeRun := ledger.Get(n.ledger, func(s *projections.State) int64 { return s.Revision(events.Nodes) })
	if err := n.beginRun(ctx, replaced); err != nil {
		return nil, err
	}
	n.jobs = actors.StartJobs(n.actors.Calls, jobStore)
	n.rollouts = actors.StartRollouts(n.actors.Calls, jobStore)
	if n.handler, err = n.routes(); err != nil {
		return nil, err
	}
	n.tasks.Go(n.keepSealing)
	n.tasks.Go(n.keepIndexing)
	n.tasks.Go(n.keepPruning)
	n.tasks.Go(n.followRuns)
	n.tasks.Go(func() { n.Admin.Webhooks.Serve(n.ctx) })
	n.tasks.Go(func() { n.answerRollCalls(beforeRun) })
	n.tasks.Go(func() { n.every(ledger.SaveUsesInterval, n.saveUses) })
	n.tasks.Go(func() { n.every(logEndsInterval, n.logEnds) })
	n.tasks.Go(func() { n.every(snapshotInterval, n.saveSnapshot) })
	if n.mesh != nil {
		n.tasks.Go(func() { n.every(reviewInterval, n.endSilentRuns) })
	}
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
	location := stores.In(n.DataDir, n.Store)
	store, release, err := location.OpenLocked(ctx)
	if err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, release)
	if err := audit.CheckFinished(ctx, store); err != nil {
		return err
	}
	if n.ledger, err = ledger.OpenFrom(ctx, store, filepath.Join(n.DataDir, snapshotFile)); err != nil {
		return err
	}
	n.cleanup = append(n.cleanup, func() error { n.ledger.Close(); return nil })
	if location.Shared() {
		n.ledger.Share()
	}
	if err := n.checkOwnCheckpoint(ctx); err != nil {
		return err
	}
	n.KeysDir = cmp.Or(n.KeysDir, KeysDir(n.DataDir))
	n.keys, err = openKeys(n.KeysDir, ledger.Get(n.ledger, func(s *projections.State) ed25519.PublicKey { return s.RootKey }))
	if err != nil {
		return err
	}
	return n.joinMesh()
}

// fail has Serve stop the node.
func (n *Node) fail(reason error) {
	select {
	case n.failed <- reason:
	default:
	}
}

func (n *Node) saveSnapshot() {
	if err := n.ledger.SaveSnapshot(); err != nil {
		n.Logger.Warn("the snapshot could not be saved, so the next start will be slower", "error", err)
	}
}

func (n *Node) saveUses() {
	if err := n.ledger.SaveUses(); err != nil { // calls and changes report the same failure more loudly
		n.Logger.Debug("the last uses of tokens could not be saved", "error", err)
	}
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
	n.beginDrain()
	n.Admin.Prunings.Drain()
	n.jobs.Drain()
	n.rollouts.Drain()
	n.endpoint.Drain()
}

// Close closes the tunnels, logs the end of the run and seals the log.
// The HTTP server in front should have finished its requests first.
func (n *Node) Close() error {
	n.Drain()
	n.Admin.Prunings.Close()
	n.endpoint.Wait()
	draining, cancel := context.WithTimeout(n.ctx, drainTimeout) // other nodes' calls may be on its tunnels
	defer cancel()
	n.actors.Sites.Drain(draining)
	n.mesh.Drain(draining)
	n.actors.Close()
	n.stop()
	n.tasks.Wait()
	n.calls.Flush()
	if n.isLost() {
		return n.release()
	}
	n.saveUses()
	err := n.ledger.Record(events.Nodes, events.ByHub(n.run), events.RunStopped{Run: n.run})
	if err == nil {
		_, err = n.seal()
	}
	n.saveSnapshot()
	return errors.Join(err, n.release())
}

func (n *Node) release() (err error) {
	n.stop()
	for _, cleanup := range slices.Backward(n.cleanup) {
		err = errors.Join(err, cleanup())
	}
	return err
}
