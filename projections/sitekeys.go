package projections

import (
	"crypto/ed25519"
	"slices"
	"time"
)

// MaxRotationsADay bounds what a site can add to the directory, unasked.
const MaxRotationsADay = 20

// KeyHistory is how a site came by its key.
type KeyHistory struct {
	// Joins counts the keys that it has joined with. A tunnel outlives a rotation, and never a join.
	Joins    int
	Since    time.Time         // when the key came into use
	Previous ed25519.PublicKey // that it was rotated from; nil for a key that the site joined with
	Asked    time.Time         // when an administrator asked for a new one; zero if none has

	rotations []time.Time // the latest
}

// RotationDue reports whether an administrator is waiting for a new key.
func (k KeyHistory) RotationDue() bool { return !k.Asked.IsZero() }

// MayRotate reports whether the site is within MaxRotationsADay, or has been asked.
func (k KeyHistory) MayRotate(now time.Time) bool {
	return k.RotationDue() || len(k.rotations) < MaxRotationsADay || now.Sub(k.rotations[0]) >= 24*time.Hour
}

// Age is zero for a site that has not joined.
func (k KeyHistory) Age(now time.Time) time.Duration {
	if k.Since.IsZero() {
		return 0
	}
	return max(now.Sub(k.Since), 0) // another node's clock may be ahead
}

func (s *Site) rotateKey(key ed25519.PublicKey, at time.Time) {
	latest := s.Keys.rotations[max(0, len(s.Keys.rotations)+1-MaxRotationsADay):]
	s.Keys = KeyHistory{Joins: s.Keys.Joins, Since: at, Previous: s.PublicKey, rotations: append(slices.Clip(latest), at)}
	s.PublicKey = key
}
