// Package actors carries calls to sites. Each site is an actor that holds its
// tunnel, and each tag call is a supervisor with four child workers.
//
// No Receive waits on the network or the disk. Whatever does wait (reading a
// tunnel, writing the log, asking a person) runs in a goroutine that sends
// messages to the actor. To follow one call, read call.go, then site.go.
package actors

import (
	"log/slog"
	"sync"

	"sitehub/events"
	"sitehub/internal/hub/approval"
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
	// Approvals is where a call asks for a second person's approval.
	Approvals *approval.Desk
}

// System is one node's actors, in parts that each have one job.
type System struct {
	Sites    *Sites
	Calls    *Calls
	Doubts   *Doubts
	Operator *Operator

	host    *host
	closing sync.Once
}

// Start returns a running System.
func Start(config Config) *System {
	h := newHost(config)
	sites := &Sites{
		host: h, handles: map[string]*siteHandle{}, links: map[string]*link{},
		admission: newAdmission(), rotations: newRotationPace(),
	}
	doubts := &Doubts{host: h, sites: sites}
	sites.doubts = doubts
	operator := &Operator{host: h, sites: sites}

	h.background(sites.watchTunnels)
	sites.servePeers()
	operator.servePeers()
	return &System{Sites: sites, Calls: &Calls{host: h, sites: sites, doubts: doubts}, Doubts: doubts, Operator: operator, host: h}
}

// Close ends every tunnel, and waits until that is logged.
func (s *System) Close() {
	s.closing.Do(func() {
		s.Sites.closeTunnels()
		s.host.endTasks()
		s.Sites.stopActors()
		s.host.proto.Shutdown()
	})
}
