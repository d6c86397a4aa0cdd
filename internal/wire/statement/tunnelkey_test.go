package statement

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"testing"
	"time"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jws"
)

var tunnelKey = TunnelKey(bytes.Repeat([]byte{7}, 32))

func plainRead(call string, now time.Time) *Statement {
	s := example(call, now)
	s.Class = Read
	return s
}

func newKeyedVerifier(now *time.Time) *Verifier {
	v := newVerifier(now)
	v.TrustTunnelKey(tunnelKey)
	return v
}

func TestAPlainReadIsAStandardHS256TokenThatWorksOnce(t *testing.T) {
	token := tunnelKey.Sign(1, plainRead("CALL", start))
	if _, err := jws.Verify([]byte(token), jws.WithKey(jwa.HS256, []byte(tunnelKey))); err != nil {
		t.Error(err)
	}
	v := newKeyedVerifier(&start)
	if s, err := v.Accept(token, nil); err != nil || !s.ByTunnelKey {
		t.Fatalf("got %+v, %v", s, err)
	}
	if _, err := v.Accept(must(plainRead("CALL", start).Sign(1, key)), nil); !errors.Is(err, ErrReplayed) {
		t.Errorf("the same call with EdDSA: %v", err)
	}
	if s, err := v.Accept(must(plainRead("NEXT", start).Sign(1, key)), nil); err != nil || s.ByTunnelKey {
		t.Errorf("another read with EdDSA: %+v, %v", s, err)
	}
}

func TestTheTunnelKeySignsNothingButPlainReads(t *testing.T) {
	for name, change := range map[string]func(*Statement){
		"a write":           func(s *Statement) { s.Class = Write },
		"an expired write":  func(s *Statement) { s.Class, s.Deadline = Write, s.IssuedAt },
		"no class":          func(s *Statement) { s.Class = "" },
		"a confirmation":    func(s *Statement) { s.Kind, s.Reply = KindConfirm, Digest(nil) },
		"a cancel":          func(s *Statement) { s.Kind = KindCancel },
		"a rollout":         func(s *Statement) { s.Rollout = "ROLLOUT" },
		"a plan's consent":  func(s *Statement) { s.ConfirmedBy = "bob" },
		"an approval":       func(s *Statement) { s.Approval = "APPROVAL" },
		"an approver":       func(s *Statement) { s.Approver = "BOB" },
		"an approver named": func(s *Statement) { s.ApproverName = "bob" },
	} {
		s := plainRead("CALL", start)
		change(s)
		v := newKeyedVerifier(&start)
		got, err := v.Accept(tunnelKey.Sign(1, s), nil)
		if got != nil || !errors.Is(err, ErrNeedsSignature) || v.Cancelled("CALL") {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestNeitherAlgorithmPassesForTheOther(t *testing.T) {
	read := plainRead("CALL", start)
	asEdDSA := unsigned(header{jwa.EdDSA, "1", typeStatement}, read)
	asHS256 := unsigned(header{jwa.HS256, "1", typeStatement}, read)
	asNone := unsigned(header{jwa.NoSignature, "1", typeStatement}, read)
	for name, token := range map[string]string{
		"the public key as a secret":  TunnelKey(public).Sign(1, read),
		"an empty secret":             TunnelKey(nil).Sign(1, read),
		"an empty secret of no keys":  TunnelKey(nil).Sign(0, read),
		"the number of other keys":    tunnelKey.Sign(2, read),
		"a MAC that is called EdDSA":  withSignature(asEdDSA, tunnelKey.mac(asEdDSA)),
		"a MAC that is called none":   withSignature(asNone, tunnelKey.mac(asNone)),
		"EdDSA that is called a MAC":  withSignature(asHS256, ed25519.Sign(key, asHS256)),
		"a MAC that has been cut off": withSignature(asHS256, tunnelKey.mac(asHS256)[:16]),
	} {
		for _, v := range []*Verifier{newKeyedVerifier(&start), newVerifier(&start)} {
			if _, err := v.Accept(token, nil); !errors.Is(err, ErrSignature) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	certificate := unsigned(header{jwa.HS256, "", typeCertificate}, Certificate{Number: 1})
	if _, err := VerifyCertificate(withSignature(certificate, TunnelKey(public).mac(certificate)), public); !errors.Is(err, ErrSignature) {
		t.Errorf("a certificate with a MAC: %v", err)
	}
}

func TestATunnelKeyEndsWithItsCertificate(t *testing.T) {
	now := start
	v := newKeyedVerifier(&now)
	check := func(call string, key TunnelKey, number int, want error) {
		t.Helper()
		if _, err := v.Accept(key.Sign(number, plainRead(call, now)), nil); !errors.Is(err, want) {
			t.Errorf("%s: %v", call, err)
		}
	}
	v.Trust(Certificate{Number: 2, Statement: public})
	check("the old key under the new number", tunnelKey, 2, ErrSignature)
	renewed := TunnelKey(bytes.Repeat([]byte{8}, 32))
	v.TrustTunnelKey(renewed)
	check("a read that was under way", tunnelKey, 1, nil)
	now = now.Add(maxLife)
	check("the old key later", tunnelKey, 1, ErrSignature)
	check("the new key", renewed, 2, nil)
}
