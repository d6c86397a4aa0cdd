package behaviour

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func TestAnAnswerThatWaitsDoesNotOutliveARevocation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "tags: [West]\nsites:\n"+entries("East", "quick", "asker")+entries("West", "slow"))
	w.embed(w.scripted(), "quick", "slow")

	newcomer := func(w *world, name string) {
		w.Apply(fmt.Sprintf("roles: [{name: %s, mcpTags: [East, West]}]\npeople: [{name: %[1]s, role: %[1]s}]", name))
	}
	awaitFinished := func(w *world, person string, calls int) {
		rig.Eventually(w.T, "the calls have ended", func() bool { return len(w.Events("--type", "CallFinished", "--person", person)) >= calls })
	}
	// batch sends calls, each a tool and its arguments, and gives their results in order.
	batch := func(w *world, person string, header http.Header, calls ...[2]string) (wait func() []rig.Result) {
		var messages []string
		for id, call := range calls {
			const message = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
			messages = append(messages, fmt.Sprintf(message, id, call[0], call[1]))
		}
		answered := make(chan reply, 1)
		go func() {
			defer close(answered)
			answered <- w.post(person, header, "["+strings.Join(messages, ",")+"]")
		}()
		return func() (results []rig.Result) {
			rig.Eventually(w.T, "the batch is answered", func() bool { return len(answered) > 0 })
			body := (<-answered).body
			if !strings.HasPrefix(body, "[") { // a keep-alive has made it a stream
				body = "[" + strings.Join(strings.Split(body, "data: ")[1:], ",") + "]"
			}
			for _, response := range rig.Decode[[]rawjson.Value](w.T, []byte(body)) {
				results = append(results, resultOf(w.T, object(w.T, response).Get("result")))
			}
			return results
		}
	}

	w.rule("in a batch, while a slower call runs", func(t *testing.T, w *world) {
		newcomer(w, "bea")
		quick := w.server.answering(text("secret"))
		slow, release := w.server.holding()
		wait := batch(w, "bea", nil,
			[2]string{"read", quick.at("quick")}, [2]string{"list_sites", `{}`}, [2]string{"read", slow.at("slow")})
		awaitFinished(w, "bea", 2)
		w.revoke("bea", "East")
		release()
		results := wait()
		refused(t, results[0], "not_found", "The call to site 'quick' was stopped")
		refused(t, results[1], "not_found", "The answer of 'list_sites' is withheld")
		succeeded(t, results[2])
	})
	w.rule("a wait for another token's job ends with its own token", func(t *testing.T, w *world) {
		newcomer(w, "cyd")
		job, release := w.server.holding()
		defer release()
		started := w.as("cyd").Call("start_job", fmt.Sprintf(`{"tool":"read","tag":"West","arguments":{"act":%d}}`, job.number))
		jobID := object(t, started.StructuredContent).Text("jobId")
		token := rig.API[manage.Issued](w.Hub, http.MethodPost, "/tokens", manage.TokenRequest{Person: "cyd", Access: events.ReadOnly})
		quick := w.server.answering(text("secret"))
		wait := batch(w, "cyd", http.Header{"Authorization": {"Bearer " + token.Secret}},
			[2]string{"get_job", `{"jobId":"` + jobID + `","waitSeconds":600}`}, [2]string{"read", quick.at("quick")})
		quick.awaitVisits(t, 1)
		w.Do("token", "revoke", token.ID)
		for _, result := range wait() {
			refused(t, result, "permission_denied", "the token has been revoked")
		}
		rig.Contains(t, w.as("cyd").Call("list_jobs", `{}`).Text(), `"state":"running"`)
	})
	w.rule("one that a server gave while its question was open", func(t *testing.T, w *world) {
		newcomer(w, "dee")
		givenUp := make(chan struct{})
		server := rig.NewScripted(t, rig.Older)
		server.Tool("peek", `{"readOnlyHint":true}`, func(c *rig.ScriptedCall) string {
			go c.Ask(`{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}`)
			<-givenUp
			return rig.Text("secret")
		})
		w.embed("servers: {main: {"+server.Entry()+"}}\ntools: {asks: [peek]}\n"+mapEveryone, "asker")
		sayYes := w.ask("dee", "peek", `{"site":"asker"}`)
		close(givenUp)
		awaitFinished(w, "dee", 1)
		w.revoke("dee", "East")
		result := resultOf(t, w.postCall("dee", "peek", `{"site":"asker"}`, sayYes).Result)
		refused(t, result, "not_found", "The call to site 'asker' was stopped")
	})
}

func TestALongReadIsNotAnsweredOnceItsSiteHasDisabledThePerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "lab"))
	site := w.start("lab", w.scripted())
	ana := w.as("ana")
	long, release := w.server.holding()
	started := ana.Call("start_job", fmt.Sprintf(`{"tool":"read","tag":"East","timeoutSeconds":600,"arguments":{"act":%d}}`, long.number))
	long.awaitVisits(t, 1)

	site.Edit(fronting(w.server.url) + "hubSignIn: {roleMap: [{hubRole: '*', siteRole: operator}], disabledUsers: [ana]}\n")
	rig.Eventually(t, "the site has disabled her", func() bool { return ana.Call("read", `{"site":"lab"}`).IsError })
	release()
	answer := ana.Call("get_job", `{"jobId":"`+object(t, started.StructuredContent).Text("jobId")+`","waitSeconds":30}`)
	rig.Contains(t, answer.Text(), `"outcome":"refused"`, "is disabled at this site")
}
