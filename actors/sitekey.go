package actors

import (
	"crypto/ed25519"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

const (
	// keyProofGrace is how long a tunnel outlives the rotation of its key without showing the new one.
	keyProofGrace = 30 * time.Second
	// askAgainAfter is under the interval between pings, with each of which a site may be asked.
	askAgainAfter = 15 * time.Second
)

// newRotationPace spreads out a fleet's rotations, each of which is a change
// to the directory, so that a revocation never queues behind thousands.
func newRotationPace() *rate.Limiter { return rate.NewLimiter(20, 20) }

// takeKeyProof notes a key that the site holds. This node may not know yet that it is the site's.
func (l *link) takeKeyProof(proof tunnel.KeyProof) {
	if !proof.Verifies(l.Nonce) {
		l.conn.Close("the proof of the site's new key does not verify")
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.proved = proof.PublicKey
}

// holds reports whether the far end has shown that it has a key.
func (l *link) holds(key ed25519.PublicKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return key.Equal(l.key) || key.Equal(l.proved)
}

// review closes a tunnel that may not stay open, and otherwise asks for a rotation that is due.
func (l *link) review(state *projections.State) {
	if reason := l.unwelcome(state); reason != "" {
		l.conn.Close(reason)
		return
	}
	site := state.SiteByID(l.site.ID)
	if !site.Keys.RotationDue() || site.Cloned() || !slices.Contains(l.Capabilities, tunnel.CapabilityKeyRotation) {
		return
	}
	digest := statement.Digest(site.PublicKey)
	l.mu.Lock()
	defer l.mu.Unlock()
	if (digest != l.askedKey || time.Since(l.asked) > askAgainAfter) && l.sites.rotations.Allow() {
		l.asked = time.Now()
		l.askedKey = digest
		_ = l.conn.Send(tunnel.RotateKey{Key: digest}, nil) // it is asked again
	}
}
