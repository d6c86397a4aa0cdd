package behaviour

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

func serveMCP(t testing.TB, server *mcp.Server) string {
	return serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

func TestTheAssistantHearsTheAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites:\n"+entries("East", "alpha", "broken"), "--allow-origin", "https://Chat.Example.com:443/")
	w.embed(w.scripted(), "alpha")
	w.embed("servers: {gone: {command: [no-such-program]}}\n"+mapEveryone, "broken")
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	older := func(id int, arguments string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"read","arguments":%s}}`, id, arguments)
	}
	send := func(t *testing.T, method, path string, header http.Header) reply {
		request, _ := http.NewRequestWithContext(t.Context(), method, w.URL+path, strings.NewReader(ping))
		request.Header = header
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return reply{status: response.StatusCode, header: response.Header}
	}

	w.rule("hub settings show warns only of settings that answer too late", func(t *testing.T, w *world) {
		equal(t, "a new hub's warning", rig.Try(t, w.Command("settings", "show")).Stderr, "")
		w.Do("settings", "set", "siteAnswerSeconds=60")
		rig.Contains(t, rig.Try(t, w.Command("settings", "show")).Stderr, "can take 60 seconds")
	})
	w.rule("a tag answer has its sites last, and list_sites shows broken servers", func(t *testing.T, w *world) {
		answer := object(t, w.as("ana").Call("read", `{"tag":"East"}`).StructuredContent)
		equal(t, "last member", answer[len(answer)-1].Name, "sites")
		rig.Contains(t, w.as("ana").Call("list_sites", `{"query":"broken"}`).Text(), `"brokenServers":[{"name":"gone","problem":`)
	})
	w.rule("hosted assistants' origins and allowed ones get CORS, and any other is told the flag", func(t *testing.T, w *world) {
		for _, origin := range []string{"https://claude.ai", "https://chat.example.com"} {
			answer := w.post("ana", http.Header{"Origin": {origin}}, ping)
			answer.is(t, http.StatusOK)
			equal(t, "allowed origin", answer.header.Get("Access-Control-Allow-Origin"), origin)
			asking := http.Header{"Origin": {origin}, "Access-Control-Request-Headers": {"authorization"}}
			equal(t, "allowed headers", send(t, http.MethodOptions, "/mcp", asking).header.Get("Access-Control-Allow-Headers"), "authorization")
		}
		w.post("ana", http.Header{"Origin": {"https://claude.ai.example"}}, ping).is(t, http.StatusForbidden, "--allow-origin")
	})
	w.rule("the URL works as people paste it, and its sign-in metadata is found", func(t *testing.T, w *world) {
		token := http.Header{"Authorization": {"Bearer " + w.token("ana", events.ReadOnly)}}
		for _, path := range []string{"/", "/mcp/", "/MCP", "/mcp/mcp", "/sse", "/mcp%20", "//mcp"} {
			equal(t, path, send(t, http.MethodPost, path, token).status, http.StatusOK)
		}
		const metadata = "/.well-known/oauth-protected-resource/sse"
		rig.Contains(t, send(t, http.MethodPost, "/sse", http.Header{}).header.Get("WWW-Authenticate"), metadata)
		equal(t, "metadata", send(t, http.MethodGet, metadata, http.Header{}).status, http.StatusOK)
	})
	w.rule("a session-based client gets only an object as structuredContent", func(t *testing.T, w *world) {
		list := w.server.answering(rawjson.Value(`{"content":[],"structuredContent":[1]}`))
		w.post("ana", nil, older(1, list.at("alpha"))).is(t, http.StatusOK, `"structuredContent":{"result":[1]}`)
		rig.Contains(t, string(w.postCall("ana", "read", list.at("alpha"), "").Result), `"structuredContent":[1]`)
	})
	w.rule("a batch has a response for each request", func(t *testing.T, w *world) {
		const notice = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
		answer := w.post("ana", nil, "["+ping+","+notice+",7,"+older(2, w.server.ok().at("alpha"))+"]")
		answer.is(t, http.StatusOK, `"id":1,"result":{}`, `"code":-32600`, `"id":2,"result":{"content"`)
		equal(t, "responses", len(rig.Decode[[]rawjson.Value](t, []byte(answer.body))), 3)
		w.post("ana", nil, "["+notice+"]").is(t, http.StatusAccepted)
		w.post("ana", nil, "[]").is(t, http.StatusBadRequest, "1 to 50")
	})
	w.rule("a server's JSON-RPC error is kept", func(t *testing.T, w *world) {
		result := w.as("ana").Call("read", w.server.answering(nil).at("alpha"))
		rig.Contains(t, string(result.Raw), `"serverError":{"code":-32603,"message":"the controller is on fire","data":{"zone":7}}`)
		refused(t, result, "internal_error", `data: {"zone":7}`)
	})
	w.rule("a refusal that is not the site's own still names it", func(t *testing.T, w *world) {
		refused(t, w.reading("ana").Call("write", `{"site":"alpha"}`), "permission_denied", "Site 'alpha'")
		refused(t, w.as("ana").Call("read", `{"site":"alpha","tag":"East"}`), "validation_failed", "Site 'alpha'")
	})
}
