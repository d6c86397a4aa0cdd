package connector

import (
	"context"
	"crypto/ecdh"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/internal/site/journal"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// A link is the site's end of one tunnel.
type link struct {
	*Connector
	joined      *membership                // that it was opened with
	signer      atomic.Pointer[membership] // the same, but for rotations of the key
	conn        *tunnel.Conn
	clock       hubClock
	verifier    *statement.Verifier
	certificate statement.Certificate
	share       *ecdh.PrivateKey // of the tunnel key, if one was agreed
	agreed      []string         // the capabilities that both sides have
	held        chan string      // the toolset that the hub holds, each time it is ready for a report
	lastPing    tunnel.Ping

	mu    sync.Mutex
	calls map[string]*call
}

// serve reads the tunnel until it closes, and returns why it did.
func (l *link) serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { l.conn.Close("the connector is stopping") })()
	l.remember(l.certificate)
	l.journal.Open(l.verifier.Nonce)
	l.link.Store(l)
	l.dropUnwantedTunnelKey() // the settings may have changed during the handshake
	defer func() {
		l.link.Store(nil)
		if err := l.journal.Retire(l.verifier.Nonce); err != nil {
			l.Logger.Error("the journal cannot be written", "error", err)
		}
	}()
	var reporter sync.WaitGroup
	defer reporter.Wait()
	reporter.Go(l.report)

	for {
		message, payload, err := l.conn.Receive()
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case tunnel.Step:
			l.step(ctx, m, payload)
		case tunnel.Ping:
			l.pinged(m)
		case tunnel.Welcome:
			l.Logger.Info("connected to the hub", "hub", l.joined.hub.URL, "label", l.joined.Label)
			l.hubHolds(m.Toolset)
			for _, entry := range l.journal.Ended() {
				l.sendReceipt(entry)
			}
		case tunnel.Reported:
			l.hubHolds(m.Toolset)
		case tunnel.Keys:
			l.rekey(m.Certificate)
		case tunnel.Renewal:
			l.renewTunnelKey(m)
		case tunnel.RotateKey:
			l.askRotation(m)
		case tunnel.Inquiry:
			l.sendReceipt(l.inquire(m))
		case tunnel.Logged:
			l.journal.Forget(m.Call)
		default:
			l.conn.Close("bad tunnel frame: a hub does not send that kind of message after the handshake")
		}
	}
}

// send is for messages that the hub can do without, or learns of by the tunnel closing.
func (l *link) send(message tunnel.Message, payload []byte) { _ = l.conn.Send(message, payload) }

func (l *link) pinged(ping tunnel.Ping) {
	l.lastPing = ping
	l.clock.adjust(time.UnixMilli(ping.Time))
	l.send(tunnel.Pong{Time: ping.Time}, nil)
	if ping.Checkpoint == "" {
		return
	}
	key, err := checkpoint.Verifier(l.certificate.Number, l.certificate.Seal)
	if err != nil {
		return
	}
	// One signed with an earlier key is passed over; the next will do.
	if sealed, err := checkpoint.Open(ping.Checkpoint, key); err == nil && len(ping.Checkpoint) < 1<<10 {
		kept := checkpoint.Kept{Received: time.Now().UTC(), Count: sealed.Count, Note: ping.Checkpoint}
		if err := checkpoint.Keep(filepath.Join(l.Dir, CheckpointsFile), kept); err != nil {
			l.Logger.Error("a checkpoint could not be kept", "error", err)
		}
	}
}

func (l *link) rekey(signed string) {
	certificate, err := l.trusted(signed)
	if err != nil {
		l.conn.Close(err.Error())
		return
	}
	l.certificate = certificate
	l.verifier.Trust(certificate)
	l.remember(certificate)
}

// inquire returns what became of a call. One that was lost between two nodes of the hub
// never reaches this tunnel, which may stay open for weeks, so it is barred instead of awaited.
func (l *link) inquire(about tunnel.Inquiry) journal.Entry {
	if about.Nonce == l.verifier.Nonce && l.verifier.Bar(about.Call, statement.DateOf(time.UnixMilli(about.SentAt))) {
		return journal.Entry{Call: about.Call, Fate: statement.DidNotRun, Ended: time.Now().UTC()}
	}
	return l.journal.Inquire(about.Call, about.Nonce, about.SentAt, l.verifier.Nonce)
}

func (l *link) sendReceipt(entry journal.Entry) {
	if entry.Fate != "" {
		l.send(tunnel.Receipt{Receipt: l.receipt(entry)}, nil)
	}
}

func (l *link) receipt(entry journal.Entry) string {
	signed, err := statement.Receipt{
		Site: l.joined.Site, Call: entry.Call, Journal: l.journal.ID(),
		Fate: entry.Fate, Outcome: entry.Outcome, IssuedAt: statement.DateOf(entry.Ended), Deed: entry.Deed,
	}.Sign(l.signer.Load().key)
	if err != nil {
		panic(err) // the key was checked when it was read
	}
	return signed
}
