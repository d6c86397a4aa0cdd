// Package connector is the program at a site. It keeps a tunnel to the hub and
// the site's MCP servers up, and has the last word on every call.
//
// To follow one call, read link.go, then admit.go, then call.go.
package connector

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"sitehub/internal/hubhttp"
	"sitehub/internal/keyring"
	"sitehub/internal/site/journal"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tunnel"
)

// Options are what a connector needs besides its folder's files.
type Options struct {
	Dir    string
	Logger *slog.Logger
	// Reach adds to what was given at join.
	Reach hubhttp.Options
	// Capabilities, if set, are offered in place of all that this build has.
	Capabilities []string
}

// Connector is one site's.
type Connector struct {
	Options
	identity Identity // only the goroutine that keeps the tunnel changes it
	key      ed25519.PrivateKey
	hub      *hubhttp.Client
	run      string
	started  time.Time
	journal  *journal.Journal
	servers  []*server
	opened   reading // site.yaml at the start

	offering sync.Mutex // held to work out a new offer
	offer    atomic.Pointer[offer]

	// offerDue and healthDue are signalled when the hub should be told of a change.
	offerDue, healthDue chan struct{}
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

// Open reads a site's folder. It starts nothing.
func Open(options Options) (*Connector, error) {
	c := &Connector{
		Options: options, run: rand.Text(), started: time.Now(),
		offerDue: make(chan struct{}, 1), healthDue: make(chan struct{}, 1),
		toolBytes: newDailyAllowance(dailyToolBytes), healthBytes: newDailyAllowance(dailyHealthBytes),
	}
	c.pace.Store(rate.NewLimiter(rate.Inf, 0))
	c.draining, c.drain = context.WithCancel(context.Background())
	if c.Capabilities == nil {
		c.Capabilities = tunnel.Capabilities
	}
	var err error
	if c.identity, err = LoadIdentity(c.Dir); err != nil {
		return nil, err
	}
	if c.key, err = keyring.ReadPrivate(filepath.Join(c.Dir, keyFile)); err != nil {
		return nil, err
	}
	reach := hubhttp.Options{CAFile: cmp.Or(c.Reach.CAFile, c.identity.Reach.CAFile), InsecureHTTP: c.Reach.InsecureHTTP || c.identity.Reach.InsecureHTTP}
	if c.hub, err = hubhttp.New(c.identity.Hub, reach); err != nil {
		return nil, err
	}
	c.opened = c.readSettings()
	config, err := c.opened.parse()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(c.Dir, siteconfig.FileName), err)
	}
	for _, name := range config.ServerNames() {
		settings, err := config.Servers[name].Expanded()
		if err != nil {
			problems := strings.Join(siteconfig.VariableProblems(c.opened.text), "\n")
			return nil, fmt.Errorf("%s: %s", filepath.Join(c.Dir, siteconfig.FileName), cmp.Or(problems, err.Error()))
		}
		c.servers = append(c.servers, c.newServer(name, settings))
	}
	c.reconsider(config)
	return c, nil
}

const (
	// firstListWait keeps the first report from going out without tools that are about to be there.
	firstListWait = 10 * time.Second
	// drainTimeout outlasts any call but a long one, which would hold a restart up for too long.
	drainTimeout = 65 * time.Second
	idleAfter    = 5 * time.Second
)

// Run serves until ctx ends, then lets the calls in flight finish.
func (c *Connector) Run(ctx context.Context) error {
	lock := flock.New(filepath.Join(c.Dir, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another connector is already running in %s", c.Dir)
	}
	defer lock.Close()
	var err error
	if c.journal, err = journal.Load(filepath.Join(c.Dir, journalFile)); err != nil {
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
	c.startServers(working, &tasks)
	tasks.Go(func() { c.watchSettings(working) })
	c.awaitServers(ctx, firstListWait)
	tasks.Go(func() { c.keepTunnel(working) })

	<-ctx.Done()
	c.finishCalls()
	return nil
}

func (c *Connector) startServers(ctx context.Context, tasks *sync.WaitGroup) {
	for _, server := range c.servers {
		tasks.Go(func() { server.supervise(ctx) })
	}
}

// awaitServers waits until each server has listed its tools or failed to.
func (c *Connector) awaitServers(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, server := range c.servers {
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
