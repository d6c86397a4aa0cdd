package behaviour

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// A reply is /mcp's answer to a request that no client library would send.
type reply struct {
	status int
	header http.Header
	body   string
}

// post sends a body as a person. The headers replace the usual ones.
func (w *world) post(person string, header http.Header, body string) reply {
	w.T.Helper()
	request, err := http.NewRequestWithContext(w.T.Context(), http.MethodPost, w.URL+"/mcp", strings.NewReader(body))
	if err != nil {
		w.T.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+w.token(person, events.ReadWrite))
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		w.T.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		w.T.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(answer)}
}

// postCall is one round of a 2026-07-28 call by an assistant with forms. more is added to its params.
func (w *world) postCall(person, tool, arguments, more string) mcpwire.Message {
	w.T.Helper()
	header := http.Header{mcpwire.HeaderVersion: {"2026-07-28"}, mcpwire.HeaderMethod: {"tools/call"}, mcpwire.HeaderName: {tool}}
	return w.post(person, header, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s%s,"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`, tool, arguments, more)).message(w.T)
}

func (r reply) message(t testing.TB) mcpwire.Message {
	t.Helper()
	message, err := mcpwire.Parse([]byte(r.body))
	if err != nil {
		t.Fatalf("%v in HTTP %d %.1000s", err, r.status, r.body)
	}
	return message
}

func (r reply) is(t testing.TB, status int, parts ...string) {
	t.Helper()
	equal(t, "HTTP status", r.status, status)
	rig.Contains(t, r.body, parts...)
}

// The protocol revisions of the two eras.
var eras = map[string]string{"an older": "2025-11-25", "a 2026-07-28": "2026-07-28"}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// An official is an assistant built on the official Go SDK.
type official struct {
	*mcp.ClientSession
	t testing.TB
}

func (w *world) official(person, version string, options *mcp.ClientOptions) official {
	w.T.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(w.token(person, events.ReadWrite))}}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(w.T.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(func() { _ = session.Close() })
	equal(w.T, "protocol version", session.InitializeResult().ProtocolVersion, version)
	return official{session, w.T}
}

func (o official) call(tool, arguments string) rig.Result {
	o.t.Helper()
	result, err := o.CallTool(o.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: rawjson.Value(arguments)})
	if err != nil {
		o.t.Fatalf("%s %s: %v", tool, arguments, err)
	}
	return resultOf(o.t, encode(result))
}

func resultOf(t testing.TB, raw rawjson.Value) (result rig.Result) {
	t.Helper()
	if refusal := object(t, raw).Object("_meta").Get("sitehub/error"); refusal != nil {
		result = rig.Decode[rig.Result](t, refusal)
	}
	result.Raw, result.ToolResult = raw, rig.Decode[mcpwire.ToolResult](t, raw)
	return result
}
