package statement

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// maxLife is the furthest ahead that a deadline may lie. It bounds how long a
// Verifier must remember a statement.
const maxLife = 90 * time.Second

// The ways in which a statement that the hub did sign can be refused.
var (
	ErrOtherSite   = errors.New("it is for another site")
	ErrOtherTunnel = errors.New("it is for another tunnel")
	ErrOtherBytes  = errors.New("it is for other arguments")
	ErrExpired     = errors.New("it has expired")
	ErrReplayed    = errors.New("it has been used before")
)

// A Verifier accepts each statement meant for one tunnel, once.
type Verifier struct {
	Hub, Site, Nonce string
	HubTime          func() time.Time

	mu            sync.Mutex
	seen, earlier map[stepID]struct{}
	rotated       time.Time
	// These are the latest IssuedAt of all statements, of those before seen, and of those before earlier.
	issued, issuedEarlier, issuedForgotten Date

	current, previous trusted
	previousUntil     time.Time
}

// trusted are the keys that go with one certificate.
type trusted struct {
	number       int
	statementKey ed25519.PublicKey
	tunnelKey    TunnelKey
}

// Trust makes a verified certificate's the key for statements. The one before
// stays good for as long as a statement already signed with it could be.
func (v *Verifier) Trust(certificate Certificate) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.previous = v.current
	v.previousUntil = v.HubTime().Add(maxLife)
	v.current = trusted{number: certificate.Number, statementKey: certificate.Statement}
}

// TrustTunnelKey accepts plain reads under a tunnel key for as long as the certificate last trusted is good.
func (v *Verifier) TrustTunnelKey(key TunnelKey) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.current.tunnelKey = key
}

func (v *Verifier) keys(id string) trusted {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case id == strconv.Itoa(v.current.number):
		return v.current
	case id == strconv.Itoa(v.previous.number) && v.HubTime().Before(v.previousUntil):
		return v.previous
	}
	return trusted{}
}

// open returns the statement in a token, if a key that may sign it has done so.
func (v *Verifier) open(token string) (Statement, error) {
	t, err := parse(typeStatement, token)
	if err != nil {
		return Statement{}, err
	}
	keys := v.keys(t.KeyID)
	if t.signedBy(keys.statementKey) {
		return claimsOf[Statement](t)
	}
	if !t.signedWithTunnelKey(keys.tunnelKey) {
		return Statement{}, ErrSignature
	}
	s, err := claimsOf[Statement](t)
	if err == nil && !s.IsPlainRead() {
		return Statement{}, ErrNeedsSignature
	}
	s.ByTunnelKey = true
	return s, err
}

type stepID [16]byte

// Accept verifies a statement and the payload that came with it. With
// ErrExpired it returns the statement too, so that its fate can be looked up.
func (v *Verifier) Accept(token string, payload []byte) (*Statement, error) {
	s, err := v.open(token)
	if err != nil {
		return nil, err
	}
	now := v.HubTime()
	switch {
	case s.Hub != v.Hub || s.Site != v.Site:
		return nil, ErrOtherSite
	case s.Nonce != v.Nonce:
		return nil, ErrOtherTunnel
	case s.Kind != KindCall && s.Kind != KindConfirm && s.Kind != KindCancel:
		return nil, fmt.Errorf("its kind %q is unknown", s.Kind)
	case s.Kind == KindCall && s.Arguments != Digest(payload), s.Kind == KindConfirm && s.Reply != Digest(payload):
		return nil, ErrOtherBytes
	case !now.Before(s.Deadline.Time()):
		return &s, ErrExpired
	case s.Deadline.Time().Sub(now) > maxLife:
		return nil, fmt.Errorf("its deadline is more than %v away", maxLife)
	case s.End().Sub(s.Deadline.Time()) > LongestCall:
		return nil, fmt.Errorf("it lets the tool run for more than %v", LongestCall)
	case !v.firstUse(&s, now):
		return nil, ErrReplayed
	}
	return &s, nil
}

// Cancelled reports whether a cancel for a call has been accepted. A small
// cancel can overtake a call's large arguments, and is remembered for longer than those are good.
func (v *Verifier) Cancelled(call string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.has(idOf(KindCancel, 0, call))
}

// Bar reports whether a call has certainly not been accepted. If so it counts as Cancelled, should it still arrive.
func (v *Verifier) Bar(call string, issuedAt Date) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if issuedAt <= v.issuedForgotten || v.has(idOf(KindCall, 0, call)) {
		return false
	}
	now := v.HubTime()
	if issuedAt.Time().Add(ShortCall).Sub(now) > maxLife {
		return false // It is from a node whose clock is ahead, and would still be good when the bar is forgotten.
	}
	v.rememberLocked(idOf(KindCancel, 0, call), now)
	return true
}

// firstUse remembers the step, not the token, so signing it again does not help.
func (v *Verifier) firstUse(s *Statement, now time.Time) bool {
	id := idOf(s.Kind, s.Question, s.Call)
	v.mu.Lock()
	defer v.mu.Unlock()
	isNew := v.rememberLocked(id, now)
	v.issued = max(v.issued, s.IssuedAt)
	return isNew
}

func (v *Verifier) rememberLocked(id stepID, now time.Time) (isNew bool) {
	if now.Sub(v.rotated) > maxLife {
		v.seen, v.earlier, v.rotated = map[stepID]struct{}{}, v.seen, now
		v.issuedForgotten = v.issuedEarlier
		v.issuedEarlier = v.issued
	}
	used := v.has(id)
	v.seen[id] = struct{}{}
	return !used
}

func idOf(kind Kind, question int, call string) stepID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", kind, question, call))
	return stepID(sum[:len(stepID{})])
}

func (v *Verifier) has(id stepID) bool {
	_, recently := v.seen[id]
	_, earlier := v.earlier[id]
	return recently || earlier
}
