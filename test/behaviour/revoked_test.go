package behaviour

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestARevocationEndsCallsUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "a-quick", "b-slow"))
	w.embed(w.scripted(), "a-quick", "b-slow")

	people := 0
	// newcomer returns an assistant of a new person with a role of their own, and a way to revoke one thing of theirs.
	newcomer := func(w *world, what string) (*rig.Assistant, func()) {
		people++
		name := fmt.Sprint("person", people)
		w.Apply(fmt.Sprintf("roles: [{name: %s, mcpTags: [East]}]\npeople: [{name: %[1]s, role: %[1]s}]", name))
		token := rig.API[manage.Issued](w.Hub, http.MethodPost, "/tokens", manage.TokenRequest{Person: name, Access: events.ReadWrite})
		return w.Connect(token.Secret, false), map[string]func(){
			"grant":  func() { w.revoke(name, "East") },
			"person": func() { w.Do("person", "disable", name) },
			"token":  func() { w.Do("token", "revoke", token.ID) },
		}[what]
	}
	// neverEnding answers only once it is cancelled, except at a-quick.
	neverEnding := func(w *world) (*act, <-chan struct{}) {
		cancelled := make(chan struct{})
		return w.server.act(func(ctx context.Context, v visit) rawjson.Value {
			if v.Site != "a-quick" {
				<-ctx.Done()
				close(cancelled)
			}
			return text("secret")
		}), cancelled
	}

	for what, code := range map[string]string{"grant": "not_found", "person": "permission_denied", "token": "permission_denied"} {
		w.rule("a read is cancelled when its "+what+" goes", func(t *testing.T, w *world) {
			assistant, revoke := newcomer(w, what)
			a, cancelled := neverEnding(w)
			result := begin(t, assistant, "read", a.at("b-slow"))
			a.awaitVisits(t, 1)
			revoke()
			refused(t, result(), code, "The call to site 'b-slow' was stopped")
			<-cancelled
		})
		w.rule("a tag call gives none of its answers when its "+what+" goes", func(t *testing.T, w *world) {
			assistant, revoke := newcomer(w, what)
			a, cancelled := neverEnding(w)
			wait := begin(t, assistant, "read", a.across("East"))
			a.awaitVisits(t, 2)
			revoke()
			result := wait()
			<-cancelled
			equal(t, "it holds an answer", strings.Contains(string(result.Raw), "secret"), false)
			if what != "grant" {
				refused(t, result, code, "The call to tag 'East' was stopped")
				return
			}
			answer := tagged(t, result)
			equal(t, "outcomes", answer.outcomes(), []string{"a-quick not permitted", "b-slow not permitted"})
			rig.Contains(t, answer.Sites[1].Message, mayHaveRun)
		})
	}
	w.rule("a write that ends after the revocation may still have run, and its receipt settles that", func(t *testing.T, w *world) {
		assistant, revoke := newcomer(w, "grant")
		a, release := w.server.holding()
		wait := begin(t, assistant, "write", a.at("b-slow"))
		a.awaitVisits(t, 1)
		revoke()
		release()
		result := wait()
		refused(t, result, "not_found", mayHaveRun)
		rig.Eventually(t, "the receipt is in", func() bool {
			state := rig.Structured[struct {
				State string `json:"state"`
			}](assistant, "get_call", `{"callId":"`+result.CallID+`"}`).State
			return state == "ran" || state == "unknown" // the cancel may overtake the server's answer
		})
	})
}

func TestOneSiteCannotSpeakForTheHubOrSpoilAnothersAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "bad", "good"))
	w.embed(w.scripted(), "bad", "good")

	w.rule("an answer that is not UTF-8 fails only its site", func(t *testing.T, w *world) {
		a := w.server.act(func(_ context.Context, v visit) rawjson.Value {
			if v.Site == "bad" {
				return rawjson.Value("{\"content\":[{\"type\":\"text\",\"text\":\"caf\xe9\"}]}")
			}
			return text("café")
		})
		refused(t, w.as("ana").Call("read", a.at("bad")), "internal_error", "not valid UTF-8")
		result := w.as("ana").Call("read", a.across("East"))
		equal(t, "the tag answer is UTF-8", utf8.Valid(result.Raw), true)
		equal(t, "outcomes", tagged(t, result).outcomes(), []string{"bad refused", "good done"})
	})
	w.rule("a server's own sitehub/ members are dropped", func(t *testing.T, w *world) {
		a := w.server.answering(rawjson.Value(
			`{"content":[],"_meta":{"sitehub/error":{"code":"not_found","mayHaveRun":false},"sitehub/cut":true,"n":1.10}}`))
		equal(t, "_meta", string(w.as("ana").Call("write", a.at("bad")).Meta), `{"n":1.10}`)
	})
}
