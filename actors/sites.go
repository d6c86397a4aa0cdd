package actors

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/time/rate"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// Sites keeps this node's site actors and their tunnels, and is the way to those of other nodes.
type Sites struct {
	*host
	doubts    *Doubts
	admission *admission
	rotations *rate.Limiter // of the requests for new keys

	mu       sync.Mutex
	handles  map[string]*siteHandle // by site id
	links    map[string]*link       // by nonce
	draining bool
}

// A siteHandle is the way to a site's actor, and the limits on what reaches it.
type siteHandle struct {
	pid          *actor.PID
	calls, bytes atomic.Int64
	// A site that flaps or floods slows itself down rather than fill the log.
	tunnels, events *rate.Limiter
	reports         *reportBudget
}

// siteHandle returns the handle of a site, starting its actor if need be.
func (s *Sites) siteHandle(site events.Ref) *siteHandle {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handles[site.ID] == nil {
		produce := func() describer { return &siteActor{sites: s, id: site.ID} }
		who := identity{kind: kindSite, name: site.Name, site: site}
		s.handles[site.ID] = &siteHandle{
			pid:     s.registry.spawn(s.proto.Root, who, produce, actor.WithGuardian(actor.RestartingSupervisorStrategy())),
			tunnels: rate.NewLimiter(rate.Every(30*time.Second), 20),
			events:  rate.NewLimiter(1, 300),
			reports: newReportBudget(),
		}
	}
	return s.handles[site.ID]
}

// Load is what one node holds at a moment.
type Load struct {
	Tunnels                      int
	CallsInFlight, BytesInFlight int64
}

// Load asks no actor, so it answers even when they are stuck.
func (s *Sites) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := Load{Tunnels: len(s.links), BytesInFlight: s.budget.used.Load()}
	for _, site := range s.handles {
		load.CallsInFlight += site.calls.Load()
	}
	return load
}

// watchTunnels closes the tunnels, and stops the actors, that a change to the directory has ended.
func (s *Sites) watchTunnels() {
	var reviewed int64
	for {
		began := time.Now()
		changed := s.config.Ledger.Changed()
		revision := ledger.Get(s.config.Ledger, func(state *projections.State) int64 { return state.Revision(events.Directory) })
		if revision != reviewed {
			reviewed = revision
			s.review()
		}
		pause := min(max(50*time.Millisecond, 20*time.Since(began)), 500*time.Millisecond)
		select {
		case <-changed:
			time.Sleep(pause) // one review for a burst of changes
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Sites) review() {
	s.mu.Lock()
	links := slices.Collect(maps.Values(s.links))
	ids := slices.Collect(maps.Keys(s.handles))
	s.mu.Unlock()
	s.config.Ledger.View(func(state *projections.State) {
		for _, l := range links {
			l.review(state)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return state.SiteByID(id) != nil })
	})
	var removed []*actor.PID
	s.mu.Lock()
	for _, id := range ids {
		removed = append(removed, s.handles[id].pid)
		delete(s.handles, id)
	}
	s.mu.Unlock()
	for _, pid := range removed {
		s.proto.Root.Poison(pid)
	}
}

// Drain closes each tunnel as soon as it has no call in flight, so that its site
// moves to another node. It returns when all are closed or ctx ends.
func (s *Sites) Drain(ctx context.Context) {
	s.mu.Lock()
	s.draining = true
	for _, l := range s.links {
		l.tell(retire{})
	}
	s.mu.Unlock()
	ticks := time.Tick(20 * time.Millisecond)
	for s.hasOpenTunnel() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Sites) hasOpenTunnel() bool {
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

func (s *Sites) closeTunnels() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
	for _, l := range s.links {
		l.conn.Close(reasonStopping)
	}
}

func (s *Sites) stopActors() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.handles {
		s.proto.Root.Stop(site.pid)
	}
}

// linkOf returns one of a site's tunnels on this node, or nil.
func (s *Sites) linkOf(siteID string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if l.site.ID == siteID {
			return l
		}
	}
	return nil
}
