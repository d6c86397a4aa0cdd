package statement

import (
	"crypto/ed25519"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/internal/rawjson"
)

var (
	key    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public = key.Public().(ed25519.PublicKey)
	start  = time.UnixMilli(1790000000123)
)

func newVerifier(now *time.Time) *Verifier {
	v := &Verifier{Hub: "HUB", Site: "SITE", Nonce: "NONCE", HubTime: func() time.Time { return *now }}
	v.Trust(Certificate{Number: 1, Statement: public})
	return v
}

func example(call string, now time.Time) *Statement {
	return &Statement{
		Subject: Subject{
			Hub: "HUB", Site: "SITE", Person: "PERSON", PersonName: "ana", Role: "Operators", Access: ReadWrite, Call: call, Tool: "wipe",
			Definition: "DEFINITION", Class: Write, CanAsk: true, Arguments: Digest(nil), ReadCap: 262144, Nonce: "NONCE",
		},
		Kind: KindCall, IssuedAt: DateOf(now), Deadline: DateOf(now.Add(maxLife)), Meta: rawjson.Value(`{"n":1.10}`), Progress: true,
	}
}

func must(token string, err error) string {
	if err != nil {
		panic(err)
	}
	return token
}

// Sites in the field read these, and logs hold them for good.
func TestTokensMatchTheGoldenOnes(t *testing.T) {
	confirm := example("CALL", start)
	confirm.Kind, confirm.Question, confirm.Reply, confirm.Meta, confirm.Progress = KindConfirm, 1, Digest(nil), nil, false
	tokens := []string{
		must(example("CALL", start).Sign(1, key)),
		must(confirm.Sign(1, key)),
		must(Certificate{1, DateOf(start), public, public, public}.Sign(key)),
		must(Receipt{Site: "SITE", Call: "CALL", Journal: "JOURNAL", Fate: Ran, Outcome: "done", IssuedAt: DateOf(start)}.Sign(key)),
	}
	if want, err := os.ReadFile("testdata/tokens.txt"); err != nil || string(want) != strings.Join(tokens, "\n")+"\n" {
		t.Fatalf("got %q, %v", tokens, err)
	}
	for i, token := range tokens {
		_, asStatement := newVerifier(&start).Accept(token, nil)
		_, asCertificate := VerifyCertificate(token, public)
		_, asReceipt := VerifyReceipt(token, public)
		if _, asLicense := VerifyLicense(token, public); asLicense == nil || (asStatement == nil) != (i < 2) || (asCertificate == nil) != (i == 2) || (asReceipt == nil) != (i == 3) {
			t.Errorf("token %d passes for another kind, or not for its own: %v, %v, %v, %v", i, asStatement, asCertificate, asReceipt, asLicense)
		}
	}
}

func TestStatementIsRememberedUntilItExpiresAndNoLonger(t *testing.T) {
	now := start
	v := newVerifier(&now)
	var tokens []string
	for step := range 40 {
		tokens = append(tokens, must(example(strings.Repeat("c", step), now).Sign(1, key)))
		for earlier := max(0, step-5); earlier <= step; earlier++ {
			var want error
			if age := time.Duration(step-earlier) * 22500 * time.Millisecond; age >= maxLife {
				want = ErrExpired
			} else if age > 0 {
				want = ErrReplayed
			}
			if _, err := v.Accept(tokens[earlier], nil); !errors.Is(err, want) {
				t.Fatalf("statement %d at step %d: got %v, want %v", earlier, step, err, want)
			}
		}
		now = now.Add(22500 * time.Millisecond)
	}
	if kept := len(v.seen) + len(v.earlier); kept > 20 {
		t.Errorf("%d statements are remembered", kept)
	}
}

func TestLongCallMustStartSoonAndEndWithinAnHour(t *testing.T) {
	for _, test := range []struct {
		allowed, arrivesAfter time.Duration
		refusal               string
	}{
		{ShortCall, 0, ""},
		{LongestCall, ShortCall - time.Second, ""},
		{LongestCall, ShortCall, "it has expired"},
		{2 * LongestCall, 0, "it lets the tool run for more than 1h0m0s"},
	} {
		s := example("CALL", start)
		s.Allow(start, start.Add(test.allowed))
		accepted, err := newVerifier(new(start.Add(test.arrivesAfter))).Accept(must(s.Sign(1, key)), nil)
		switch {
		case (s.RunUntil != 0) != (test.allowed > ShortCall):
			t.Errorf("%+v: runUntil is %v", test, s.RunUntil)
		case err != nil && err.Error() != test.refusal:
			t.Errorf("%+v: %v", test, err)
		case err == nil && (test.refusal != "" || accepted.End().Sub(start) != test.allowed):
			t.Errorf("%+v: it may run until %v", test, accepted.End())
		}
	}
}

func TestOnlyOneOfManyAtOnceIsAccepted(t *testing.T) {
	v, token := newVerifier(&start), must(example("CALL", start).Sign(1, key))
	var accepted atomic.Int32
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if _, err := v.Accept(token, nil); err == nil {
				accepted.Add(1)
			}
		})
	}
	if all.Wait(); accepted.Load() != 1 {
		t.Errorf("accepted %d times", accepted.Load())
	}
}

func TestEarlierKeyOutlivesARotationOnlyBriefly(t *testing.T) {
	now := start
	v := newVerifier(&now)
	newer, _, _ := ed25519.GenerateKey(nil)
	v.Trust(Certificate{Number: 2, Statement: newer})
	if _, err := v.Accept(must(example("on its way", now).Sign(1, key)), nil); err != nil {
		t.Error(err)
	}
	now = now.Add(maxLife)
	if _, err := v.Accept(must(example("later", now).Sign(1, key)), nil); !errors.Is(err, ErrSignature) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyACallThatCertainlyNeverCameIsBarred(t *testing.T) {
	now := start
	v := newVerifier(&now)
	accept := func(call string) {
		if _, err := v.Accept(must(example(call, now).Sign(1, key)), nil); err != nil {
			t.Fatal(err)
		}
	}
	if !v.Bar("first of all", DateOf(start)) {
		t.Error("a tunnel that has had no call cannot tell")
	}
	accept("came")
	if v.Bar("came", DateOf(start)) || v.Cancelled("came") {
		t.Error("a call that came was barred")
	}
	if !v.Bar("lost", DateOf(start)) || !v.Cancelled("lost") {
		t.Error("a call that never came was not barred")
	}
	for i := range 3 {
		now = now.Add(maxLife + time.Second)
		accept(strconv.Itoa(i))
		if v.Bar("came", DateOf(start)) {
			t.Errorf("a call that came was barred after %v", now.Sub(start))
		}
	}
	if !v.Bar("lost later", DateOf(now)) {
		t.Error("an old tunnel cannot tell of a new call")
	}
}

// The node that made the call may have a clock ahead of the one that the site follows.
func TestBarredCallNeverRunsWhateverItsNodesClock(t *testing.T) {
	for ahead := time.Duration(0); ahead < 4*maxLife; ahead += 10 * time.Second {
		now := start
		v := newVerifier(&now)
		late := example("late", now)
		late.Allow(now.Add(ahead), now.Add(ahead+LongestCall))
		if !v.Bar("late", late.IssuedAt) {
			continue
		}
		for ; now.Before(late.Deadline.Time().Add(-time.Second)); now = now.Add(time.Second) {
			v.Bar(now.String(), DateOf(now)) // other traffic makes it forget
		}
		_, err := v.Accept(must(late.Sign(1, key)), nil)
		if err == nil && !v.Cancelled("late") {
			t.Errorf("a barred call from a node %v ahead would run", ahead)
		}
	}
}

func FuzzAccept(f *testing.F) {
	good := must(example("CALL", start).Sign(1, key))
	for _, seed := range []string{good, good[:len(good)-2], good + ".", "..", "{}", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if s, err := newVerifier(&start).Accept(token, nil); err == nil && s.Subject != example("CALL", start).Subject {
			t.Fatalf("accepted %+v", s)
		}
	})
}
