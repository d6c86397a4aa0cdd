package connector

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"sitehub/internal/wire/tunnel"
)

const (
	keyPoll = 500 * time.Millisecond
	// rotationRetry paces the attempts to finish a rotation, after the first few.
	rotationRetry = time.Minute
)

// watchKey follows `site join` and `site rotate-key` in the site's folder, and rotates the key when the hub asks.
func (c *Connector) watchKey(ctx context.Context) {
	attempts := rate.NewLimiter(rate.Every(rotationRetry), 5)
	for ticks := time.Tick(keyPoll); ; {
		var err error
		select {
		case <-ticks:
			if exists(c.Dir, nextKeyFile) && attempts.Allow() {
				err = changeKey(ctx, c.Dir, c.Reach, func(r rotation) error { return r.finish(ctx) })
			}
		case asked := <-c.rotationAsked:
			err = c.rotateAsAsked(ctx, asked)
		case <-ctx.Done():
			return
		}
		if err != nil && ctx.Err() == nil {
			c.Logger.Warn("the site's key could not be rotated", "reason", err)
		}
		c.takeUpKey()
		if l := c.link.Load(); l != nil {
			l.follow(c.member.Load())
		}
	}
}

func (c *Connector) rotateAsAsked(ctx context.Context, asked tunnel.RotateKey) error {
	return changeKey(ctx, c.Dir, c.Reach, func(r rotation) error {
		if asked.Key != digestOf(r.key) {
			return nil
		}
		_, err := r.rotate(ctx)
		return err
	})
}

// takeUpKey reads the site's folder again. While that cannot be read, the connector goes on with what it has.
func (c *Connector) takeUpKey() {
	held := c.member.Load()
	identity, key, err := readIdentityAndKey(c.Dir)
	if err != nil || identity.sameJoin(held.Identity) && key.Equal(held.key) {
		return
	}
	fresh, err := loadMembership(c.Dir, c.Reach)
	if err == nil && c.member.CompareAndSwap(held, fresh) {
		c.Logger.Info("took up the site's new key", "label", fresh.Label, "key", digestOf(fresh.key))
	}
}

// follow keeps the tunnel through a rotation of the key, and closes it after a new join.
func (l *link) follow(current *membership) {
	switch {
	case !current.sameJoin(l.joined.Identity):
		l.conn.Close("the site has joined again")
	case current.key.Equal(l.signer.Load().key):
	case slices.Contains(l.agreed, tunnel.CapabilityKeyRotation):
		l.send(tunnel.NewKeyProof(current.key, l.verifier.Nonce), nil)
		l.signer.Store(current)
	default:
		l.conn.Close("the site has a new key")
	}
}

// askRotation does not wait. The hub asks again for as long as it has the old key.
func (c *Connector) askRotation(asked tunnel.RotateKey) {
	select {
	case c.rotationAsked <- asked:
	default:
	}
}

// shutOutAfter outlasts a hub node's lag behind a join or a rotation that another node took.
const shutOutAfter = 10 * time.Second

// A shutOut follows a hub's refusals of the site's key.
type shutOut struct {
	refused *membership
	since   time.Time
}

// isFinal tries to mend a refusal of the key, and reports whether no retry can.
func (s *shutOut) isFinal(ctx context.Context, c *Connector, refused *membership) bool {
	err := changeKey(ctx, c.Dir, c.Reach, func(r rotation) error { return r.retell(ctx) })
	c.takeUpKey()
	if err != nil || s.refused != refused {
		s.refused = refused
		s.since = time.Now()
	}
	return c.member.Load() == refused && time.Since(s.since) >= shutOutAfter
}
