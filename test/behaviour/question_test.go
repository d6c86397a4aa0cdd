package behaviour

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

func sayingYes(context.Context, rawjson.Value) (rawjson.Value, error) { return rawjson.Value(yes), nil }

// ask makes a 2026-07-28 call up to its question, and returns the params that say yes to it.
func (w *world) ask(person, tool, arguments string) (sayYes string) {
	w.T.Helper()
	question := object(w.T, w.postCall(person, tool, arguments, "").Result)
	if question.Text("resultType") != "input_required" {
		w.T.Fatalf("want a question, got %s", question.JSON())
	}
	return fmt.Sprintf(`,"requestState":%s,"inputResponses":{%q:%s}`, question.Get("requestState"), question.Object("inputRequests")[0].Name, yes)
}

func TestWhileAQuestionIsOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "people: [{name: ann, role: Operators}]\nsites:\n"+entries("East", "doors", "scripted", "fragile"))
	w.embed(frontAsker(t, true)+mapEveryone, "doors")
	wire := newValve(t, w.URL)
	w.startThrough(wire.url, "scripted", w.scripted())
	temps := 0
	newTemp := func(w *world) (name string) {
		temps++
		name = fmt.Sprint("temp", temps)
		w.Apply(fmt.Sprintf("{roles: [{name: %[1]s, mcpTags: [East]}], people: [{name: %[1]s, role: %[1]s}]}", name))
		return name
	}
	rejected := func(t *testing.T, message mcpwire.Message, why string) {
		t.Helper()
		if message.Error == nil {
			t.Fatalf("want an error, got %s", message.Result)
		}
		rig.Contains(t, message.Error.Message, why)
	}

	w.rule("the answer goes to the site in a second statement", func(t *testing.T, w *world) {
		a, before := w.server.ok(), wire.statements.Load()
		sayYes := w.ask("ana", "erase", a.at("scripted"))
		equal(t, "statements at the question", wire.statements.Load()-before, 1)
		neverRan(t, a)
		succeeded(t, resultOf(t, w.postCall("ana", "erase", a.at("scripted"), sayYes).Result))
		equal(t, "statements in all", wire.statements.Load()-before, 2)
	})
	w.rule("the answer is bound to the person, the tool and the arguments, and works once", func(t *testing.T, w *world) {
		a, other := w.server.ok(), w.server.ok()
		sayYes := w.ask("ana", "erase", a.at("scripted"))
		rejected(t, w.postCall("ann", "erase", a.at("scripted"), sayYes), "requestState")
		rejected(t, w.postCall("ana", "write", a.at("scripted"), sayYes), "requestState")
		rejected(t, w.postCall("ana", "erase", other.at("scripted"), sayYes), "requestState")
		rejected(t, w.postCall("ana", "erase", a.at("doors"), sayYes), "requestState")
		neverRan(t, a)
		reordered := fmt.Sprintf(`{"act": %d, "site": "scripted"}`, a.number)
		succeeded(t, resultOf(t, w.postCall("ana", "erase", reordered, sayYes).Result))
		rejected(t, w.postCall("ana", "erase", a.at("scripted"), sayYes), "no longer open")
		equal(t, "ran at", a.sites(), []string{"scripted"})
		neverRan(t, other)
	})
	w.rule("an answer sent with no question before it confirms nothing", func(t *testing.T, w *world) {
		a := w.server.ok()
		result := w.postCall("ana", "erase", a.at("scripted"), `,"inputResponses":{"confirmation":`+yes+`}`).Result
		equal(t, "resultType", object(t, result).Text("resultType"), "input_required")
		neverRan(t, a)
	})
	w.rule("the question hides the arguments that look secret", func(t *testing.T, w *world) {
		ana := w.as("ana")
		ana.Ask = func(_ context.Context, form rawjson.Value) (rawjson.Value, error) {
			rig.Contains(t, object(t, form).Text("message"), `{"user":"kim","password":"[masked]"}`)
			return rawjson.Value(yes), nil
		}
		rig.Contains(t, succeeded(t, ana.Call("erase", `{"site":"scripted","user":"kim","password":"hunter2"}`)), "hunter2")
	})
	for _, tool := range []string{"force_door", "open_door"} {
		w.inEveryPairing("a revoked grant ends "+tool+", whatever the person then says", []string{"doors"}, func(t *testing.T, p pairing) {
			temp := newTemp(p.world)
			result, door := p.try(temp, tool, func(*mcp.ElicitParams) string {
				p.revoke(temp, "East")
				return yes
			})
			refused(t, result, "not_found", "MCP grant")
			equal(t, "door", door, "shut")
		})
	}
	w.rule("disabling the person ends their question at once", func(t *testing.T, w *world) {
		temp, a := newTemp(w), w.server.ok()
		older := w.Connect(w.token(temp, "read-write"), true)
		older.Ask = func(ctx context.Context, _ rawjson.Value) (rawjson.Value, error) {
			rig.API[admin.Changes](w.Hub, http.MethodPatch, "/people/"+temp, admin.PersonEntry{Enabled: new(false)})
			<-ctx.Done()
			return rawjson.Value(yes), nil
		}
		refused(t, older.Call("erase", a.at("scripted")), "permission_denied", "disabled", "Nothing was changed")
		neverRan(t, a)
	})
	w.rule("a lost tunnel ends the call, and nothing is changed", func(t *testing.T, w *world) {
		site, a := w.join(w.URL, "fragile", w.scripted()), w.server.ok()
		for _, version := range eras {
			site.Start()
			answered := make(chan struct{}) // an older client's call can end first
			result := w.official("ana", version, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				defer close(answered)
				site.Kill()
				w.awaitSite("fragile", "is not connected", func(view admin.SiteDetail) bool { return !view.Connected })
				return new(rig.Decode[mcp.ElicitResult](t, []byte(yes))), nil
			}}).call("erase", a.at("fragile"))
			refused(t, result, "operation_refused", "'fragile'", "Nothing was changed")
			<-answered
		}
		neverRan(t, a)
	})
	w.rule("the log has the person's answer", func(t *testing.T, w *world) {
		result, _ := pairing{w, mcpwire.Stateless, "doors"}.try("ann", "force_door", always(unticked))
		rig.Contains(t, rig.Must(t, w.Replay("call", result.CallID)), "ann", "decline", "confirmation_declined")
	})
}
