package actors

import (
	"context"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

const (
	// maxUnheard messages from one tunnel may be in its actor's mailbox.
	maxUnheard = 64
	// maxNotice bounds a progress notice or question, several of which may wait per call.
	maxNotice = 64 << 10
	// probeTimeout is how long a tunnel has to show that it is alive when a rival arrives.
	probeTimeout = 3 * time.Second
)

// A link is the hub's end of one tunnel: the goroutine that reads it and the timer that pings it.
type link struct {
	events.Tunnel
	sites  *Sites
	site   events.Ref
	key    ed25519.PublicKey // that the handshake proved
	joins  int               // the site's, at the handshake
	handle *siteHandle
	conn   *tunnel.Conn

	unheard chan struct{}
	opened  chan struct{} // closed once the tunnel has been logged, or has failed to be
	logged  bool          // which of the two; read it only after that
	reports reporter

	mu         sync.Mutex
	ponged     chan struct{}     // closed by the next pong, if a probe is waiting
	keyNumber  int               // the newest that the site has been told of
	checkpoint string            // the newest that it has been sent
	receipts   []string          // waiting to be logged
	proved     ed25519.PublicKey // a later key that the site has shown it holds
	askedKey   string            // the digest of the key that it was last asked to rotate
	asked      time.Time
	tunnelKey  tunnelKey
}

func (l *link) closeReason() error { return context.Cause(l.conn.Context()) }

func (l *link) tell(message any) { l.sites.proto.Root.Send(l.handle.pid, message) }

// read runs until the tunnel closes, or until a message after which the site is likely to be silent.
func (l *link) read() (open bool) {
	for {
		message, payload, err := l.conn.Receive()
		if errors.Is(err, tunnel.ErrNoRoom) {
			l.turnAway(message)
			continue
		} else if err != nil {
			return false
		}
		switch m := message.(type) {
		case tunnel.Pong:
			l.pong()
			return true
		case tunnel.Report:
			l.reports.takeReport(m, payload)
			return true
		case tunnel.Health:
			l.reports.takeHealth(m)
		case tunnel.KeyProof:
			l.takeKeyProof(m)
		case tunnel.Receipt:
			l.takeReceipt(m.Receipt)
		case tunnel.Answer:
			l.pass(m.Call, m, payload)
		case tunnel.Progress:
			if len(payload) <= maxNotice {
				l.pass(m.Call, m, payload)
			}
		case tunnel.Question:
			if len(payload) > maxNotice {
				payload = nil // unreadable, which ends the call
			}
			l.pass(m.Call, m, payload)
		default:
			l.conn.Close("bad tunnel frame: a site does not send that kind of message after the handshake")
		}
	}
}

// turnAway deals with a message whose payload the node had no room for.
func (l *link) turnAway(message tunnel.Message) {
	switch m := message.(type) {
	case tunnel.Answer:
		m.Refusal = &tunnel.Refusal{Cause: causeNoRoom, MayHaveRun: true}
		l.pass(m.Call, m, nil)
	case tunnel.Question:
		l.pass(m.Call, m, nil)
	case tunnel.Report:
		l.conn.Close(errNodeBytes.Error()) // the next tunnel brings it again
	}
}

func (l *link) pass(call string, message tunnel.Message, payload []byte) {
	select {
	case l.unheard <- struct{}{}:
		l.tell(heard{l, call, reply{message: message, payload: payload}})
	case <-l.conn.Context().Done():
	}
}

func (l *link) heardOne() { <-l.unheard }

// keepAlive pings until the tunnel closes. The interval is jittered, so that sites
// that connected together do not stay in step, and ends on a whole second,
// because waking for one ping costs more than the ping.
func (l *link) keepAlive() {
	if l.ping() == nil {
		l.inquire()
		l.sites.config.Ledger.View(l.review)
		jitter := seconds(rand.N(2))
		next := time.Now().Truncate(time.Second).Add(tunnel.PingInterval - jitter)
		time.AfterFunc(time.Until(next), l.keepAlive)
	}
}

// inquire asks about the calls in doubt. It is repeated, since another node's asking may be lost.
func (l *link) inquire() {
	doubts := ledger.Get(l.sites.config.Ledger, func(state *projections.State) []events.Doubt {
		if site := state.SiteByID(l.site.ID); site != nil {
			return site.Doubts
		}
		return nil
	})
	for _, doubt := range doubts {
		l.sites.post(l.site, l.Tunnel, inquiry(doubt))
	}
}

func (l *link) ping() error {
	keys := l.sites.config.Keys.Current()
	l.offerKeys(keys.Number, keys.Certificate)
	ping := tunnel.Ping{Time: time.Now().UnixMilli(), Spread: ledger.Get(l.sites.config.Ledger, spreadOf).Milliseconds()}
	l.mu.Lock()
	if newest := l.sites.config.Checkpoint(); newest != l.checkpoint {
		ping.Checkpoint, l.checkpoint = newest, newest
	}
	l.mu.Unlock()
	err := l.conn.Send(ping, nil)
	if err != nil {
		l.conn.Close(err.Error())
	}
	return err
}

func (l *link) sendStep(call string, s step) error {
	signed, err := l.statementOf(s)
	if err != nil {
		return err
	}
	return l.conn.Send(tunnel.Step{Call: call, Statement: signed}, s.Payload)
}

func (l *link) offerKeys(number int, certificate string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if number > l.keyNumber && l.conn.Send(tunnel.Keys{Certificate: certificate}, nil) == nil {
		l.keyNumber = number
	}
}

func (l *link) pong() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ponged != nil {
		close(l.ponged)
		l.ponged = nil
	}
}

// alive reports whether a connector still answers on this tunnel.
func (l *link) alive() bool {
	l.mu.Lock()
	if l.ponged == nil {
		l.ponged = make(chan struct{})
	}
	ponged := l.ponged
	l.mu.Unlock()

	_ = l.ping() // a failure closes the tunnel
	select {
	case <-ponged:
		return true
	case <-l.conn.Context().Done():
	case <-time.After(probeTimeout):
	}
	return false
}
