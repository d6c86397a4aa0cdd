// Package connector is the program at a site. It keeps a tunnel to the hub and
// the site's MCP servers up, and has the last word on every call.
//
// To follow one call, read link.go, then admit.go, then call.go.
package connector

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"sitehub/internal/hubhttp"
	"sitehub/internal/site/journal"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// Options are what a connector needs besides its folder's files.
type Options struct {
	Dir    string
	Logger *slog.Logger
	// Settings, if set, is the settings file. Run has the folder remember it.
	Settings string
	// Reach adds to what was given at join.
	Reach hubhttp.Options
	// Capabilities, if set, are offered in place of all that this build has.
	Capabilities []string
}

// Connector is one site's.
type Connector struct {
	Options
	member  atomic.Pointer[membership]
	run     string
	started time.Time
	journal *journal.Journal
	opened  reading // the settings file at the start
	// keysIssued is Identity.KeysIssued by hub id, kept here too in case the disk is full. The goroutine that keeps the tunnel owns it.
	keysIssued map[string]statement.Date

	offering  sync.Mutex // held to work out a new offer
	servers   []*server
	condition tunnel.Condition
	offer     atomic.Pointer[offer]

	// offerDue and healthDue are signalled when the hub should be told of a change.
	offerDue, healthDue chan struct{}
	// diskDue is signalled when a write has failed.
	diskDue       chan struct{}
	rotationAsked chan tunnel.RotateKey
	// toolBytes and healthBytes bound what the servers' changes cost the hub.
	toolBytes, healthBytes *rate.Limiter

	link     atomic.Pointer[link]
	pace     atomic.Pointer[rate.Limiter]
	inFlight atomic.Int64
	calls    sync.WaitGroup
	admitted sync.Mutex // orders calls.Add against the start of draining
	draining context.Context
	drain    context.CancelFunc
	idle     *time.Timer // gives back the memory that large answers took
}

// Open reads a site's folder and settings. It starts nothing.
func Open(options Options) (*Connector, error) {
	c, err := newConnector(options)
	if err != nil {
		return nil, err
	}
	start, err := loadSettings(options)
	if err != nil {
		return nil, err
	}
	c.Settings = start.path
	c.opened = start.file
	c.adopt(start.config, start.servers, start.file.hash(), nil)
	return c, nil
}

// newConnector returns one that can greet the hub, and has no settings yet.
func newConnector(options Options) (*Connector, error) {
	member, err := loadMembership(options.Dir, options.Reach)
	if err != nil {
		return nil, err
	}
	c := &Connector{
		Options: options, run: rand.Text(), started: time.Now(), keysIssued: map[string]statement.Date{},
		offerDue: make(chan struct{}, 1), healthDue: make(chan struct{}, 1), diskDue: make(chan struct{}, 1),
		rotationAsked: make(chan tunnel.RotateKey, 1), condition: tunnel.Condition{Platform: platform},
		toolBytes: newDailyAllowance(dailyToolBytes), healthBytes: newDailyAllowance(dailyHealthBytes),
	}
	c.member.Store(member)
	c.pace.Store(rate.NewLimiter(rate.Inf, 0))
	c.draining, c.drain = context.WithCancel(context.Background())
	if c.Capabilities == nil {
		c.Capabilities = tunnel.Capabilities
	}
	return c, nil
}

const (
	// firstListWait keeps the first report from going out without tools that are about to be there.
	firstListWait = 10 * time.Second
	// drainTimeout outlasts any call but a long one, which would hold a restart up for too long.
	drainTimeout = 65 * time.Second
	idleAfter    = 5 * time.Second
)

// Run serves until ctx ends or the hub has shut the site out for good, then lets the calls in flight finish.
func (c *Connector) Run(ctx context.Context) error {
	lock, err := lockFolder(c.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := c.openFiles(); err != nil {
		return err
	}
	defer c.journal.Close()
	c.idle = time.AfterFunc(idleAfter, debug.FreeOSMemory)
	defer c.idle.Stop()

	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	c.warnOfVariables(c.opened)
	first := c.servers
	startServers(working, &tasks, first)
	tasks.Go(func() { c.watchSettings(working, &tasks) })
	tasks.Go(func() { c.watchDisk(working) })
	tasks.Go(func() { c.watchKey(working) })
	awaitServers(ctx, first, firstListWait)
	shutOut := make(chan error, 1)
	tasks.Go(func() { shutOut <- c.keepTunnel(working) })

	select {
	case <-ctx.Done():
	case err = <-shutOut:
	}
	c.finishCalls()
	return err
}

func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another connector is already running in %s", dir)
	}
	return lock, err
}

// openFiles goes on without writing on a full disk, where the site can still read, and tell the hub.
func (c *Connector) openFiles() error {
	var err error
	c.journal, err = journal.Load(filepath.Join(c.Dir, journalFile))
	if c.journal == nil {
		return err
	}
	if err != nil {
		c.Logger.Error("the journal cannot be written", "error", err)
	}
	if err := siteconfig.SetPath(c.Dir, c.Settings); err != nil {
		c.Logger.Error("the place of the settings file could not be noted", "error", err)
	}
	return nil
}

func startServers(ctx context.Context, tasks *sync.WaitGroup, servers []*server) {
	for _, server := range servers {
		tasks.Go(func() { server.keep(ctx) })
	}
}

// awaitServers waits until each server has listed its tools or failed to.
func awaitServers(ctx context.Context, servers []*server, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, server := range servers {
		select {
		case <-server.tried:
		case <-ctx.Done():
		}
	}
}

func (c *Connector) finishCalls() {
	c.admitted.Lock()
	c.drain()
	c.admitted.Unlock()
	c.Logger.Info("stopping", "callsInFlight", c.inFlight.Load())
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	go func() {
		c.calls.Wait()
		if l := c.link.Load(); l != nil {
			l.conn.Flush(ctx)
		}
		cancel()
	}()
	<-ctx.Done()
}
