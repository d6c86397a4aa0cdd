// Package actors carries calls to sites. Each site is an actor that holds its
// tunnel, and each tag call is a supervisor with four child workers.
//
// No Receive waits on the network or the disk. Whatever does wait (reading a
// tunnel, writing the log, asking a person) runs in a goroutine that sends
// messages to the actor. To follow one call, read call.go, then site.go.
package actors

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/keyring"
)

// Config is what a System works with.
type Config struct {
	Ledger *ledger.Ledger
	Keys   *keyring.Ring
	Calls  *calllog.Recorder
	Mesh   *mesh.Member // nil for a node on its own
	Run    string       // of this node
	Logger *slog.Logger
	// Checkpoint returns the newest signed checkpoint, for sites to keep.
	Checkpoint func() string
	// Witness is shown the checkpoint that a site has kept, before the site is sent a newer one.
	Witness func(site events.Ref, checkpoint string)
}

// System is one node's actors.
type System struct {
	config Config
	proto  *actor.ActorSystem
	roster roster

	ctx   context.Context // ends at Close
	stop  context.CancelFunc
	tasks sync.WaitGroup // every goroutine that may write to the log

	mu               sync.Mutex
	sites            map[string]*siteHandle // by site id
	links            map[string]*link       // by nonce
	draining, closed bool

	running sync.Map // the context.CancelFunc of each call, by its id
	budget  budget
}

// Start returns a running System.
func Start(config Config) *System {
	s := &System{config: config, sites: map[string]*siteHandle{}, links: map[string]*link{}}
	s.roster.logger, s.roster.run, s.roster.cards = config.Logger, config.Run, map[string]*card{}
	// Proto.Actor would log undelivered messages whole, statements included.
	// Failures are logged by the roster, with their stack.
	s.proto = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(s.watchTunnels)
	s.servePeers()
	return s
}

// Drain closes each tunnel as soon as it has no call in flight, so that its site
// moves to another node. It returns when all are closed or ctx ends.
func (s *System) Drain(ctx context.Context) {
	s.mu.Lock()
	s.draining = true
	for _, l := range s.links {
		l.tell(retire{})
	}
	s.mu.Unlock()
	for ticks := time.Tick(20 * time.Millisecond); s.hasOpenTunnel(); {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (s *System) hasOpenTunnel() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if l.closeReason() == nil {
			return true
		}
	}
	return false
}

const reasonStopping = "the Hub node is stopping"

// Close ends every tunnel, and waits until that is logged.
func (s *System) Close() {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return
	}
	s.draining, s.closed = true, true
	for _, l := range s.links {
		l.conn.Close(reasonStopping)
	}
	s.mu.Unlock()
	s.stop()
	s.tasks.Wait()
	s.mu.Lock()
	for _, site := range s.sites {
		s.proto.Root.Stop(site.pid)
	}
	s.mu.Unlock()
	s.proto.Shutdown()
}

// background runs a task that Close waits for. It reports false once the System is closed.
func (s *System) background(task func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.tasks.Go(task)
	}
	return !s.closed
}
