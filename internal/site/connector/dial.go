package connector

import (
	"context"
	"crypto/ed25519"
	"errors"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/websocket"

	"sitehub/internal/version"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

const (
	dialTimeout = 20 * time.Second
	// A tunnel that lasted steadyAfter starts the pauses between attempts over.
	steadyAfter = 5 * time.Second
)

// keepTunnel reconnects until ctx ends. The pauses are jittered, so that a
// hub that restarts is not met by all its sites at once.
func (c *Connector) keepTunnel(ctx context.Context) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, RandomizationFactor: 0.8, Multiplier: 1.6, MaxInterval: 8 * time.Second}
	for lastProblem := ""; ; {
		l, err := c.dial(ctx, tunnel.Hello{Journal: c.journal.ID(), Checkpoint: c.newestCheckpoint()})
		if err == nil {
			began := time.Now()
			if err = l.serve(ctx); time.Since(began) > steadyAfter {
				pauses.Reset()
				lastProblem = ""
			}
		}
		if ctx.Err() != nil {
			return
		}
		if !sameProblem(err.Error(), lastProblem) {
			lastProblem = err.Error()
			c.Logger.Warn("no tunnel to the hub; trying again", "reason", err)
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// dial opens a tunnel and takes it through the handshake.
func (c *Connector) dial(ctx context.Context, hello tunnel.Hello) (*link, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, _, err := websocket.Dial(dialing, c.hub.URL+tunnel.Path, &websocket.DialOptions{HTTPClient: c.hub.HTTP})
	if err != nil {
		return nil, c.hub.Unreachable(err)
	}
	l := &link{Connector: c, conn: tunnel.NewConn(socket), calls: map[string]*call{}, held: make(chan string, 1)}
	defer context.AfterFunc(ctx, func() { l.conn.Close("the connector is stopping") })()
	hello.Site, hello.Capabilities, hello.Connector, hello.Run = c.identity.Site, c.Capabilities, version.Number, c.run
	hello.Host, _ = os.Hostname()
	shake, err := l.conn.Greet(hello, c.key, func(signed string) (_ ed25519.PublicKey, err error) {
		l.certificate, err = c.trusted(signed)
		return l.certificate.Statement, err
	})
	if err != nil {
		return nil, err
	}
	l.agreed = shake.Capabilities
	l.clock.start(shake.HubTime)
	l.verifier = &statement.Verifier{Hub: statement.HubID(c.identity.RootKey), Site: c.identity.Site, Nonce: shake.Nonce, HubTime: l.clock.now}
	l.verifier.Trust(l.certificate)
	return l, nil
}

// trusted returns a certificate if the pinned root signed it and no newer one has been seen.
func (c *Connector) trusted(signed string) (statement.Certificate, error) {
	certificate, err := statement.VerifyCertificate(signed, c.identity.RootKey)
	if err != nil {
		return certificate, errors.New("this is not the hub that the site joined: its keys are not certified by the pinned root key")
	}
	if certificate.IssuedAt < c.identity.KeysIssued {
		return certificate, errors.New("the hub is using keys that it has rotated out; if it was restored from a backup, run `hub keys rotate`")
	}
	return certificate, nil
}

// remember makes sure that the site never again trusts older keys than these.
func (c *Connector) remember(certificate statement.Certificate) {
	if certificate.IssuedAt <= c.identity.KeysIssued {
		return
	}
	c.identity.KeysIssued = certificate.IssuedAt
	// Read it again: a new join may have replaced the file.
	saved, err := LoadIdentity(c.Dir)
	if err == nil && saved.RootKey.Equal(c.identity.RootKey) {
		saved.KeysIssued = certificate.IssuedAt
		err = saved.save(c.Dir)
	}
	if err != nil {
		c.Logger.Error("the hub's newest keys could not be noted", "error", err)
	}
}
