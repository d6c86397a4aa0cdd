package rig

import (
	"context"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// Mode is how a SwarmSite behaves.
type Mode int

// The modes of a SwarmSite.
const (
	Healthy  Mode = iota
	Silent        // answers pings, and never a call
	Deaf          // stops reading its tunnel
	Offline       // hangs up and stays away
	Flapping      // hangs up as soon as it is connected, and dials again with hardly a pause
)

// SwarmSite is one connector of a Swarm.
type SwarmSite struct {
	Label string

	swarm    *Swarm
	key      ed25519.PrivateKey
	identity tunnel.JoinResponse
	run      string
	refusals atomic.Int64

	mu      sync.Mutex
	mode    Mode
	changed chan struct{} // closed when the mode changes
	conn    *tunnel.Conn  // the last on which the hub took a report
	calls   map[string]context.CancelFunc
	fates   map[string]statement.Fate // of the writes that the hub has not logged; "" while one runs

	capabilities    []string
	refusesRollouts bool
}

func newSwarmSite(swarm *Swarm, label string) *SwarmSite {
	_, key, _ := ed25519.GenerateKey(nil) // it cannot fail
	return &SwarmSite{
		Label: label, swarm: swarm, key: key, run: rand.Text(), changed: make(chan struct{}),
		calls: map[string]context.CancelFunc{}, fates: map[string]statement.Fate{}, capabilities: tunnel.Capabilities,
	}
}

// Set changes how the site behaves.
func (s *SwarmSite) Set(mode Mode) {
	s.mu.Lock()
	close(s.changed)
	s.mode, s.changed = mode, make(chan struct{})
	s.mu.Unlock()
	if mode == Offline || mode == Flapping {
		s.Drop()
	}
}

// RefuseRollouts switches acceptRollouts off, and returns once the hub knows.
func (s *SwarmSite) RefuseRollouts() {
	s.reconnectAfter(func() { s.refusesRollouts = true })
}

// Lack takes a capability from the site, as if its connector were older, and returns once the hub knows.
func (s *SwarmSite) Lack(capability string) {
	s.reconnectAfter(func() {
		s.capabilities = slices.DeleteFunc(slices.Clone(s.capabilities), func(c string) bool { return c == capability })
	})
}

func (s *SwarmSite) reconnectAfter(change func()) {
	s.swarm.hub.T.Helper()
	s.Set(Offline)
	s.mu.Lock()
	change()
	s.mu.Unlock()
	s.Set(Healthy)
	Eventually(s.swarm.hub.T, s.Label+" is connected", s.Connected)
}

func (s *SwarmSite) state() (Mode, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mode, s.changed
}

// waitOut returns once the site has another mode, or ctx ends.
func (s *SwarmSite) waitOut(ctx context.Context, mode Mode) {
	for current, changed := s.state(); current == mode && ctx.Err() == nil; current, changed = s.state() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Drop closes the site's tunnel. It reconnects as a connector would.
func (s *SwarmSite) Drop() {
	if conn := s.tunnel(); conn != nil {
		conn.Close("the test dropped it")
	}
}

// Connected reports whether the site has a tunnel on which the hub has taken its report.
func (s *SwarmSite) Connected() bool {
	conn := s.tunnel()
	return conn != nil && conn.Context().Err() == nil
}

// Refusals counts the tunnels that closed after the handshake, before the hub took a report.
func (s *SwarmSite) Refusals() int64 { return s.refusals.Load() }

func (s *SwarmSite) tunnel() *tunnel.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn
}

// keepTunnel pauses between attempts as the connector does.
func (s *SwarmSite) keepTunnel() {
	ctx := s.swarm.ctx
	pauses := tunnel.NewPauses()
	for ctx.Err() == nil {
		s.waitOut(ctx, Offline)
		if conn, verifier, err := s.dial(ctx); err == nil {
			pauses.After(s.serve(conn, verifier))
			if s.tunnel() != conn {
				s.refusals.Add(1)
			}
		}
		mode, changed := s.state()
		pause := pauses.Next()
		if mode == Flapping {
			pauses = tunnel.NewPauses()
			pause = 20 * time.Millisecond
		}
		select {
		case <-time.After(pause):
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// swarmKeys are what a site knows of the keys of one tunnel.
type swarmKeys struct {
	*statement.Verifier
	share        *ecdh.PrivateKey
	statementKey ed25519.PublicKey
}

func (s *SwarmSite) dial(ctx context.Context) (*tunnel.Conn, *swarmKeys, error) {
	dialing, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	socket, _, err := websocket.Dial(dialing, s.swarm.client.URL+tunnel.Path, &websocket.DialOptions{HTTPClient: s.swarm.client.HTTP})
	if err != nil {
		return nil, nil, err
	}
	conn := tunnel.NewConn(socket)
	stop := context.AfterFunc(ctx, func() { conn.Close("the test is over") })
	context.AfterFunc(conn.Context(), func() { stop() })
	s.mu.Lock()
	hello := tunnel.Hello{Site: s.identity.Site, Capabilities: s.capabilities, Connector: version.Number, Host: s.Label, Run: s.run, Journal: s.run}
	s.mu.Unlock()
	verifier := &statement.Verifier{Hub: statement.HubID(s.identity.RootKey), Site: s.identity.Site, HubTime: time.Now}
	shake, err := conn.Greet(hello, s.key, func(signed string) (ed25519.PublicKey, error) { return s.trust(verifier, signed) })
	verifier.Nonce = shake.Nonce
	verifier.TrustTunnelKey(shake.TunnelKey)
	return conn, &swarmKeys{Verifier: verifier, share: shake.Share, statementKey: shake.PeerKey}, err
}

func (s *SwarmSite) trust(verifier *statement.Verifier, signed string) (ed25519.PublicKey, error) {
	certificate, err := statement.VerifyCertificate(signed, s.identity.RootKey)
	if err == nil {
		verifier.Trust(certificate)
	}
	return certificate.Statement, err
}

func (s *SwarmSite) report() tunnel.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return tunnel.Report{
		UseHub: true, AcceptMCPCalls: true, AcceptRollouts: !s.refusesRollouts,
		RoleMap: []tunnel.RoleMapEntry{{HubRole: "Operators", SiteRole: "operator"}},
	}
}

// serve reads a tunnel until it closes. A Send fails only then, so its errors are passed over.
func (s *SwarmSite) serve(conn *tunnel.Conn, keys *swarmKeys) tunnel.Ending {
	began := time.Now()
	var lastPing tunnel.Ping
	for {
		message, payload, err := conn.Receive()
		if err != nil {
			return tunnel.Ending{Cause: err, Lasted: time.Since(began), LastPing: lastPing}
		}
		s.waitOut(conn.Context(), Deaf)
		switch m := message.(type) {
		case tunnel.Step:
			s.step(conn, keys.Verifier, m, payload)
		case tunnel.Ping:
			lastPing = m
			_ = conn.Send(tunnel.Pong{Time: m.Time}, nil)
		case tunnel.Welcome:
			var tools []byte
			if m.Toolset != s.swarm.toolset {
				tools = rawjson.Encode(s.swarm.listed)
			}
			_ = conn.Send(s.report(), tools)
		case tunnel.Reported:
			s.reported(conn)
		case tunnel.Keys:
			keys.statementKey, _ = s.trust(keys.Verifier, m.Certificate) // the next statement fails, and says why
		case tunnel.Renewal:
			renewed, _ := m.Accept(keys.Nonce, keys.share, keys.statementKey) // likewise
			keys.TrustTunnelKey(renewed)
		case tunnel.Inquiry:
			s.inquire(conn, m.Call)
		case tunnel.Logged:
			s.mu.Lock()
			delete(s.fates, m.Call)
			s.mu.Unlock()
		}
	}
}

func (s *SwarmSite) reported(conn *tunnel.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn = conn; s.mode == Offline || s.mode == Flapping {
		conn.Close("the test dropped it")
	}
}
