package field

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

// counting returns a connected stand-in hub whose site counts the runs of its tools.
func counting(t *testing.T, ahead time.Duration) (*standIn, *atomic.Int32) {
	server, runs := rig.NewScripted(t, rig.Older), new(atomic.Int32)
	count := func(*rig.ScriptedCall) string { return rig.Text(fmt.Sprint("run ", runs.Add(1))) }
	server.Tool("write", rig.Writes, count)
	server.Tool("wipe", rig.Destroys, count)
	server.Tool("delete_user", rig.Writes, count)
	h := newStandIn(t, server.Settings())
	h.ahead = ahead
	h.connect()
	return h, runs
}

func TestSiteRefusesABadStatement(t *testing.T) {
	t.Parallel()
	h, runs := counting(t, 0)
	fromEarlierTunnel := h.statement("write")
	h.connect()
	used := h.statement("write")
	rig.Contains(t, h.call(used), "run 1")

	type sent struct{ call, token, arguments string }
	altered := func(change func(*statement.Statement)) sent {
		s := h.statement("write")
		change(&s)
		return sent{s.Call, h.sign(s), `{}`}
	}
	good, encode := h.statement("write"), base64.RawURLEncoding.EncodeToString
	parts := strings.Split(h.sign(good), ".")
	promoted := good
	promoted.Role = "Administrators"
	for _, c := range []struct {
		name string
		sent
		says string
	}{
		{"replayed", sent{used.Call, h.sign(used), `{}`}, "it has been used before"},
		{"replayed with a new signature", altered(func(s *statement.Statement) { s.Call = used.Call }), "it has been used before"},
		{"expired", altered(func(s *statement.Statement) { s.Deadline = s.IssuedAt - 60 }), "it has expired"},
		{"good for too long", altered(func(s *statement.Statement) { s.Deadline += 3600 }), "its deadline is more than"},
		{"for another site", altered(func(s *statement.Statement) { s.Site = "another" }), "it is for another site"},
		{"from another hub", altered(func(s *statement.Statement) { s.Hub = "another" }), "it is for another site"},
		{"for other arguments", sent{good.Call, h.sign(good), `{ }`}, "it is for other arguments"},
		{"on another tunnel", sent{fromEarlierTunnel.Call, h.sign(fromEarlierTunnel), `{}`}, "it is for another tunnel"},
		{"absent", sent{good.Call, "", `{}`}, "its signature does not verify"},
		{"unsigned", sent{good.Call, encode([]byte(`{"alg":"none","kid":"1","typ":"sitehub-statement+jwt"}`)) + "." + parts[1] + ".", `{}`}, "its signature does not verify"},
		{"signed by another key", sent{good.Call, h.signWith(newKeys(t), good), `{}`}, "its signature does not verify"},
		{"changed after signing", sent{good.Call, parts[0] + "." + encode(rawjson.Encode(promoted)) + "." + parts[2], `{}`}, "its signature does not verify"},
		{"for another call", sent{"another", h.sign(h.statement("write")), `{}`}, "it is for another call"},
		{"for another definition", altered(func(s *statement.Statement) { s.Definition = "00" }), "has changed at the site"},
		{"calling a write a read", altered(func(s *statement.Statement) { s.Class = statement.Read }), "has changed at the site"},
		{"with read-only access", altered(func(s *statement.Statement) { s.Access = "read-only" }), "denied: 'write' may change something"},
		{"for a role that is not mapped", altered(func(s *statement.Statement) { s.Role = "Visitors" }), "denied: The Hub role 'Visitors' matches no"},
		{"for a local tool", altered(func(s *statement.Statement) { s.Tool = "delete_user" }), "does not offer 'delete_user'"},
	} {
		h.step(c.call, c.token, c.arguments)
		if answer := h.answer(); !strings.Contains(answer, c.says) || runs.Load() != 1 {
			t.Errorf("a statement %s: %s (%d runs)", c.name, answer, runs.Load())
		}
	}
	rig.Contains(t, h.call(good), "run 2")
}

func TestSecondStatementIsBoundToTheFirstAndWorksOnce(t *testing.T) {
	t.Parallel()
	h, runs := counting(t, 0)
	asked := func() statement.Statement {
		s := h.statement("wipe")
		h.step(s.Call, h.sign(s), `{}`)
		h.expect(kindQuestion)
		s.Kind, s.Question, s.Reply = statement.KindConfirm, 1, digest([]byte(yes))
		return s
	}
	for _, change := range []func(*statement.Statement){
		func(s *statement.Statement) { s.Person = "id-of-bob" },
		func(s *statement.Statement) { s.Tool = "write" },
		func(s *statement.Statement) { s.Arguments = digest([]byte(`{"all":true}`)) },
	} {
		s := asked()
		change(&s)
		h.step(s.Call, h.sign(s), yes)
		rig.Contains(t, h.answer(), "not for the same person, tool and arguments")
	}

	s := asked()
	s.Reply = digest([]byte(no))
	h.step(s.Call, h.sign(s), yes)
	h.step(s.Call, h.sign(s), no)
	rig.Contains(t, h.answer(), "declined")

	s = asked()
	h.step(s.Call, h.sign(s), yes)
	rig.Contains(t, h.answer(), "run 1")
	h.step(s.Call, h.sign(s), yes)
	if rig.Contains(t, h.answer(), "it has been used before"); runs.Load() != 1 {
		t.Errorf("%d runs", runs.Load())
	}
}

func TestCancelThatOvertakesItsCallStopsIt(t *testing.T) {
	t.Parallel()
	h, runs := counting(t, 0)
	call := h.statement("write")
	cancel := call
	cancel.Kind = statement.KindCancel
	header := string(rawjson.Encode(tunnel.Step{Call: call.Call, Statement: h.sign(call)}))
	h.write(frame(kindStep, []uint32{2, uint32(len(header)), uint32(len(header)), 2}, header))
	h.step(call.Call, h.sign(cancel), "")
	h.write(frame(0, []uint32{2, 2}, `{}`))

	sent, _ := h.expect(kindAnswer)
	answer := rig.Decode[tunnel.Answer](t, sent)
	if answer.Refusal == nil || answer.Refusal.Cause != tunnel.CauseCancelled || answer.Refusal.MayHaveRun || answer.Receipt == "" || runs.Load() != 0 {
		t.Errorf("%d runs: %s", runs.Load(), sent)
	}
}

func TestCallsWorkWhenTheSitesClockIsOff(t *testing.T) {
	t.Parallel()
	for _, off := range []time.Duration{2 * time.Second, -2 * time.Second, 10 * time.Minute, -10 * time.Minute} {
		h, _ := counting(t, off)
		rig.Contains(t, h.call(h.statement("write")), "run 1")
		h.send(kindPing, fmt.Sprintf(`{"time":%d}`, h.now().UnixMilli()), "")
		rig.Contains(t, h.call(h.statement("write")), "run 2")
		late := h.statement("write")
		late.Deadline = late.IssuedAt - 60
		rig.Contains(t, h.call(late), "it has expired")
	}
}

func TestSiteTrustsOnlyTheHubThatItJoined(t *testing.T) {
	t.Parallel()
	h, _ := counting(t, 0)
	first, stranger := h.keys.Current(), newKeys(t).Current()
	turnedAway := func(cause string) {
		t.Helper()
		goodbye, _ := h.expect(kindGoodbye)
		rig.Contains(t, string(goodbye), cause)
		h.site.Await(cause)
	}
	h.challenge(stranger.Certificate, stranger.Statement)
	turnedAway("this is not the hub that the site joined")
	h.challenge(first.Certificate, stranger.Statement)
	turnedAway("signature of the challenge does not verify")

	root, err := keyring.ReadPrivate(filepath.Join(h.keys.Dir, keyring.RootFile))
	if err == nil {
		err = h.keys.Rotate(root)
	}
	if err == nil {
		h.keys, err = keyring.Open(h.keys.Dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	h.connect()
	rig.Contains(t, h.call(h.statement("write")), "run 1")
	h.challenge(first.Certificate, first.Statement)
	turnedAway("keys that it has rotated out")
}

// The hub refuses these itself once it has the report. This one has not taken the report in.
func TestSiteHasTheLastWordOnItsSwitches(t *testing.T) {
	t.Parallel()
	for setting, says := range map[string]string{
		"useHub: false":         "refused: 'Use Hub' is off at this site",
		"acceptMcpCalls: false": "refused: 'Accept MCP calls through the Hub' is off at this site",
	} {
		h := newStandIn(t, rig.SampleServer+"hubSignIn: {"+setting+", roleMap: [{hubRole: '*', siteRole: admin}]}")
		h.connect()
		rig.Contains(t, h.call(h.statement("get_instance_info")), says)
	}
}
