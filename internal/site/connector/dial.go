package connector

import (
	"context"
	"crypto/ed25519"
	"errors"
	"os"
	"time"

	"github.com/coder/websocket"

	"sitehub/internal/version"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

const dialTimeout = 20 * time.Second

// keepTunnel reconnects until ctx ends, or returns the refusal that no retry can mend.
func (c *Connector) keepTunnel(ctx context.Context) error {
	pauses := tunnel.NewPauses()
	var refusals shutOut
	for lastProblem := ""; ; {
		member := c.member.Load()
		l, err := c.dial(ctx, member, tunnel.Hello{Journal: c.journal.ID(), Checkpoint: c.newestCheckpoint()})
		if err == nil {
			began := time.Now()
			err = l.serve(ctx)
			ending := tunnel.Ending{Cause: err, Lasted: time.Since(began), LastPing: l.lastPing}
			pauses.After(ending)
			if ending.Steady() {
				lastProblem = ""
			}
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the connector closed the tunnel itself
		}
		closed, _ := errors.AsType[tunnel.ClosedByPeer](err)
		if !closed.KeyUnknown {
			refusals = shutOut{}
		} else if refusals.isFinal(ctx, c, member) {
			return errors.New(closed.Reason)
		}
		if !sameProblem(err.Error(), lastProblem) {
			lastProblem = err.Error()
			c.Logger.Warn("no tunnel to the hub; trying again", "reason", err)
		}
		select {
		case <-time.After(pauses.Next()):
		case <-ctx.Done():
			return nil
		}
	}
}

// dial opens a tunnel and takes it through the handshake.
func (c *Connector) dial(ctx context.Context, member *membership, hello tunnel.Hello) (*link, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, response, err := websocket.Dial(dialing, member.hub.URL+tunnel.Path, &websocket.DialOptions{HTTPClient: member.hub.HTTP})
	if err != nil {
		return nil, member.hub.NotUpgraded(response, err)
	}
	l := &link{Connector: c, joined: member, conn: tunnel.NewConn(socket), calls: map[string]*call{}, held: make(chan string, 1)}
	l.signer.Store(member)
	defer context.AfterFunc(ctx, func() { l.conn.Close("the connector is stopping") })()
	hello.Site, hello.Capabilities, hello.Connector, hello.Run = member.Site, c.offered(), version.Number, c.run
	hello.Host, _ = os.Hostname()
	shake, err := l.conn.Greet(hello, member.key, func(signed string) (_ ed25519.PublicKey, err error) {
		l.certificate, err = l.trusted(signed)
		return l.certificate.Statement, err
	})
	if err != nil {
		return nil, err
	}
	l.agreed = shake.Capabilities
	l.share = shake.Share
	l.clock.start(shake.HubTime)
	l.verifier = &statement.Verifier{Hub: statement.HubID(member.RootKey), Site: member.Site, Nonce: shake.Nonce, HubTime: l.clock.now}
	l.verifier.Trust(l.certificate)
	l.verifier.TrustTunnelKey(shake.TunnelKey)
	return l, nil
}

// trusted returns a certificate if the pinned root signed it and no newer one has been seen.
func (l *link) trusted(signed string) (statement.Certificate, error) {
	certificate, err := statement.VerifyCertificate(signed, l.joined.RootKey)
	if err != nil {
		return certificate, errors.New("this is not the hub that the site joined: its keys are not certified by the pinned root key")
	}
	if certificate.IssuedAt < l.newestKeys() {
		return certificate, errors.New("the hub is using keys that it has rotated out; if it was restored from a backup, run `hub keys rotate`")
	}
	return certificate, nil
}

// newestKeys returns when the newest working keys that the site has seen of this hub were certified.
func (l *link) newestKeys() statement.Date {
	return max(l.joined.KeysIssued, l.keysIssued[statement.HubID(l.joined.RootKey)])
}

// remember makes sure that the site never again trusts older keys than these.
func (l *link) remember(certificate statement.Certificate) {
	if certificate.IssuedAt <= l.newestKeys() {
		return
	}
	l.keysIssued[statement.HubID(l.joined.RootKey)] = certificate.IssuedAt
	// Read it again: a new join may have replaced the file.
	saved, err := LoadIdentity(l.Dir)
	if err == nil && saved.RootKey.Equal(l.joined.RootKey) {
		saved.KeysIssued = certificate.IssuedAt
		err = saved.save(l.Dir)
	}
	if err != nil {
		l.Logger.Error("the hub's newest keys could not be noted", "error", err)
	}
}
