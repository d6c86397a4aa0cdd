// Package esdbtest stands in for an EventStoreDB server in tests. It serves the
// real client over gRPC on loopback, and keeps its events in memory.
//
// It has appends with expected revisions and idempotence, reads, filtered
// subscriptions to $all, $maxAge, a leader, TLS and a user. It has no gossip,
// no scavenging and no replication, so its nodes never disagree.
package esdbtest

import (
	"cmp"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/serverfeatures"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"sitehub/internal/testkit/need"
)

// Options describe a server other than the single insecure node that Start gives.
type Options struct {
	Nodes   int    // at least 1; the first leads
	Secure  bool   // TLS, and a user with a password
	Version string // the one that it reports; 24.10.0 if empty
}

// Server is a database of one or more nodes. Call Stop, Restart and StopNode from the test's goroutine.
type Server struct {
	t        testing.TB
	log      *log
	nodes    []*node
	version  string
	security *security // nil if insecure

	leader        atomic.Int64
	lostReplies   atomic.Int64
	subscriptions atomic.Int64
}

// Start starts one insecure node, and stops it when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, Options{})
}

// StartWith is Start with options.
func StartWith(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{t: t, log: newLog(), version: cmp.Or(options.Version, "24.10.0")}
	if options.Secure {
		s.security = newSecurity(t)
	}
	t.Cleanup(s.Stop)
	// Any node may name any other, so none serves until all have an address.
	var listeners []net.Listener
	for number := range max(options.Nodes, 1) {
		listener := s.listen(need.Address(t))
		listeners, s.nodes = append(listeners, listener), append(s.nodes, &node{cluster: s, number: number, address: listener.Addr().(*net.TCPAddr)})
	}
	for number, listener := range listeners {
		s.serve(s.nodes[number], listener)
	}
	return s
}

// URL names every node, and holds all that a client needs to be let in.
func (s *Server) URL() string {
	var addresses []string
	for _, n := range s.nodes {
		addresses = append(addresses, n.address.String())
	}
	return s.url(strings.Join(addresses, ","))
}

// NodeURL is URL for one node alone.
func (s *Server) NodeURL(number int) string { return s.url(s.nodes[number].address.String()) }

func (s *Server) url(hosts string) string {
	if s.security == nil {
		return "esdb://" + hosts + "?tls=false"
	}
	return s.security.url(hosts)
}

// Stop drops every connection and stops listening. The events are kept.
func (s *Server) Stop() {
	for number := range s.nodes {
		s.StopNode(number)
	}
}

// StopNode is Stop for one node. It elects no other.
func (s *Server) StopNode(number int) {
	if server := s.nodes[number].server.Swap(nil); server != nil {
		server.Stop()
		s.nodes[number].serving.Wait()
	}
}

// Restart stops any node that is running, and starts them all on their old ports.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	for _, n := range s.nodes {
		s.serve(n, s.listen(n.address.String()))
	}
}

// Elect makes a node the leader. The others drop the subscriptions that required one.
func (s *Server) Elect(number int) {
	s.leader.Store(int64(number))
	s.log.announce()
}

// LoseReplies makes the next appends that succeed report a timeout instead.
func (s *Server) LoseReplies(count int) { s.lostReplies.Store(int64(count)) }

// Scanned is how many records the reads of $all and the subscriptions have looked at.
func (s *Server) Scanned() int64 { return s.log.scanned.Load() }

func (s *Server) listen(address string) net.Listener {
	s.t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		s.t.Fatal(err)
	}
	return listener
}

func (s *Server) serve(n *node, listener net.Listener) {
	options := []grpc.ServerOption{
		grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 1, PermitWithoutStream: true}),
	}
	if s.security != nil {
		options = append(options, grpc.Creds(s.security.transport))
	}
	server := grpc.NewServer(options...)
	streams.RegisterStreamsServer(server, streamsService{node: n})
	serverfeatures.RegisterServerFeaturesServer(server, featuresService{version: s.version})
	n.server.Store(server)
	n.serving.Go(func() { _ = server.Serve(listener) }) // it ends with Stop
}

// Subscriptions returns how many have been opened.
func (s *Server) Subscriptions() int64 { return s.subscriptions.Load() }
