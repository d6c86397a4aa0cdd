package behaviour

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// openSession returns the header of a new session of ana's, whose client shows forms.
func (w *world) openSession() http.Header {
	w.T.Helper()
	opened := w.post("ana", nil,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}}`)
	return http.Header{mcpwire.HeaderSession: opened.header.Values(mcpwire.HeaderSession)}
}

// callInSession is ana's request to call a tool, with the id 7.
func (w *world) callInSession(ctx context.Context, session http.Header, tool, arguments string) *http.Request {
	w.T.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL+"/mcp", strings.NewReader(body))
	if err != nil {
		w.T.Fatal(err)
	}
	request.Header = withToken(session, w.token("ana", events.ReadWrite))
	return request
}

// askInSession makes a call up to its question. It returns the question's id, and the way to wait for the result.
func (w *world) askInSession(session http.Header, tool, arguments string) (id string, result func() rig.Result) {
	w.T.Helper()
	response, err := http.DefaultClient.Do(w.callInSession(w.T.Context(), session, tool, arguments))
	if err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	next := func() mcpwire.Message {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				return reply{body: data}.message(w.T)
			}
		}
		w.T.Fatal("the stream ended early")
		return mcpwire.Message{}
	}
	return string(next().ID), func() rig.Result { return resultOf(w.T, next().Result) }
}

func withToken(header http.Header, token string) http.Header {
	header = header.Clone()
	header.Set("Authorization", "Bearer "+token)
	return header
}

func replyTo(id, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func TestWhatPassesThroughTheEndpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "lab"))
	w.embed(w.scripted(), "lab")
	session := w.openSession()

	for _, access := range []events.Access{events.ReadOnly, events.ReadWrite} {
		other := rig.API[admin.Issued](w.Hub, http.MethodPost, "/tokens", admin.TokenRequest{Person: "ana", Access: access}).Secret
		another := "another " + string(access) + " token of the person "

		w.rule(another+"cannot answer a question in the session", func(t *testing.T, w *world) {
			a := w.server.ok()
			id, result := w.askInSession(session, "erase", a.at("lab"))
			w.post("ana", withToken(session, other), replyTo(id, yes)).is(t, http.StatusAccepted)
			w.post("ana", session, replyTo(id, `{"action":"decline"}`)).is(t, http.StatusAccepted)
			refused(t, result(), "confirmation_declined")
			neverRan(t, a)
		})
		w.rule(another+"cannot cancel a call in the session", func(t *testing.T, w *world) {
			id, result := w.askInSession(session, "erase", w.server.ok().at("lab"))
			const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
			w.post("ana", withToken(session, other), cancel).is(t, http.StatusAccepted)
			w.post("ana", session, replyTo(id, yes)).is(t, http.StatusAccepted)
			succeeded(t, result())
		})
		w.rule(another+"cannot use a requestState", func(t *testing.T, w *world) {
			a := w.server.ok()
			sayYes := w.ask("ana", "erase", a.at("lab"))
			w.tokens.Store(admin.TokenRequest{Person: "ana's other", Access: events.ReadWrite}, other)
			rejection := w.postCall("ana's other", "erase", a.at("lab"), sayYes)
			rig.Contains(t, string(encode(rejection.Error)), "for this token")
			neverRan(t, a)
			succeeded(t, resultOf(t, w.postCall("ana", "erase", a.at("lab"), sayYes).Result))
		})
	}

	for broken, cause := range map[string]string{"caf\xe9": "the byte 0xE9", `\ud83d`: "half of a surrogate pair"} {
		w.rule(cause+" fails its call and reaches no server", func(t *testing.T, w *world) {
			a := w.server.ok()
			plus := func(object, member string) string { return strings.TrimSuffix(object, "}") + "," + member + "}" }
			asValue, asName := `"note":["`+broken+`"]`, `"`+broken+`":1`
			for _, params := range []string{
				`"name":"read","arguments":` + plus(a.at("lab"), asValue),
				`"name":"read","arguments":` + plus(a.at("lab"), asName),
				`"name":"write","arguments":` + plus(a.at("lab"), asValue),
				`"name":"read","arguments":` + plus(a.across("East"), asValue),
				`"name":"read","arguments":` + a.at("lab") + `,"_meta":{` + asValue + `}`,
				`"name":"start_job","arguments":{"tool":"read","tag":"East","arguments":{` + asValue + `}}`,
				`"name":"start_job","arguments":{"tool":"read","tag":"East"},"_meta":{` + asValue + `}`,
			} {
				answer := w.post("ana", nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+params+`}}`)
				refused(t, resultOf(t, answer.message(t).Result), "validation_failed", cause, "Nothing was sent")
			}
			out := rig.Try(t, w.Command("call", "read", plus(a.across("East"), asName), "--job", "--token", w.token("ana", events.ReadWrite)))
			equal(t, "hub call's status", out.Status, 2)
			rig.Contains(t, out.Stderr, cause)

			brokenYes := plus(yes, asValue)
			sayYes := strings.Replace(w.ask("ana", "erase", a.at("lab")), yes, brokenYes, 1)
			rig.Contains(t, string(encode(w.postCall("ana", "erase", a.at("lab"), sayYes).Error)), cause)
			id, result := w.askInSession(session, "erase", a.at("lab"))
			w.post("ana", session, replyTo(id, brokenYes)).is(t, http.StatusBadRequest, cause)
			refused(t, result(), "confirmation_cancelled")

			neverRan(t, a)
			succeeded(t, w.as("ana").Call("read", plus(a.at("lab"), `"note":"café \ud83d\ude00"`)))
			equal(t, "the log is UTF-8", utf8.ValidString(rig.Must(t, w.Replay("events", "--format", "jsonl"))), true)
		})
	}

	w.rule("an answer that is not delivered is logged, and no other", func(t *testing.T, w *world) {
		auditor := w.SignedIn("admin")
		for i, tool := range []string{"read", "write"} {
			a, release := w.server.holding()
			ctx, hangUp := context.WithCancel(t.Context())
			request := w.callInSession(ctx, session, tool, a.at("lab"))
			gone := make(chan struct{})
			go func() {
				defer close(gone)
				if response, err := http.DefaultClient.Do(request); err == nil {
					_ = response.Body.Close()
				}
			}()
			a.awaitVisits(t, 1)
			hangUp()
			<-gone
			release()

			var logged []rig.Event
			rig.Eventually(t, "the loss is logged", func() bool {
				logged = w.Events("--type", "AnswerUndelivered")
				return len(logged) > i
			})
			equal(t, "events", len(logged), i+1)
			id := rig.Decode[events.Call](t, logged[i].Body).ID
			rig.Contains(t, rig.Must(t, w.Replay("call", id)), tool, "ran, done; the answer was not delivered", "the assistant had gone")
			page, err := auditor.Get(w.URL + "/console/audit/calls/" + id)
			if err != nil {
				t.Fatal(err)
			}
			html, _ := io.ReadAll(page.Body)
			_ = page.Body.Close()
			rig.Contains(t, string(html), "The answer was not delivered: the assistant had gone", "CallFinished")
		}
		rig.Must(t, w.Replay("verify"))
	})
}
