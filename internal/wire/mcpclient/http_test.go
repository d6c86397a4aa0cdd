package mcpclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

var hello = Call{Name: "hello", Arguments: rawjson.Value(`{}`)}

func helloServer(*http.Request) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	tool := &mcp.Tool{Name: hello.Name, InputSchema: rawjson.Value(`{"type":"object"}`)}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "greetings"}}}, nil
	})
	return server
}

// serve starts a web server that insists on the header that connect sends.
func serve(t *testing.T, handler http.Handler) *httptest.Server {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "key" {
			t.Errorf("%s %s came without its header", r.Method, r.URL)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return web
}

func connect(t *testing.T, address string) (*Session, error) {
	options := quiet
	options.TrySSE = true
	options.ToolsChanged = func() {}
	session, err := ConnectHTTP(t.Context(), &http.Transport{}, address, http.Header{"X-Key": {"key"}}, options)
	if err == nil {
		t.Cleanup(session.Close)
	}
	return session, err
}

func mustGreet(t *testing.T, address string) *Session {
	t.Helper()
	session, err := connect(t, address)
	if err != nil {
		t.Fatalf("%s: %v", address, err)
	}
	if result, err := session.CallTool(t.Context(), hello); err != nil || !strings.Contains(string(result), "greetings") {
		t.Errorf("%s: got %s, %v", address, result, err)
	}
	return session
}

func TestAnHTTPSSEServerIsRecognisedAndItsSessionEndsWithItsStream(t *testing.T) {
	web := serve(t, mcp.NewSSEHandler(helloServer, nil))
	session := mustGreet(t, web.URL+"/sse")
	web.CloseClientConnections()
	<-session.Context().Done()
}

func TestARedirectIsFollowedWithinItsOrigin(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("/mcp/", mcp.NewStreamableHTTPHandler(helloServer, nil))
	routes.Handle("/sse/", mcp.NewSSEHandler(helloServer, nil))
	web := serve(t, routes)
	for _, status := range []int{301, 302, 307, 308} {
		for _, target := range []string{"/mcp/", "/sse/"} {
			path := fmt.Sprint("/", status, target)
			routes.Handle(path, http.RedirectHandler(target, status))
			mustGreet(t, web.URL+path)
		}
	}
}

func TestAServerThatCannotBeUsedSaysWhy(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request reached another origin") }))
	routes := http.NewServeMux()
	routes.Handle("/away", http.RedirectHandler(other.URL+"/mcp/a-secret-in-the-servers-path?key=secret", http.StatusTemporaryRedirect))
	routes.Handle("GET /moved", http.RedirectHandler(other.URL+"/sse", http.StatusFound))
	routes.Handle("/circle", http.RedirectHandler("/circle", http.StatusPermanentRedirect))
	routes.HandleFunc("GET /locked", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	routes.HandleFunc("GET /sse", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": hello\r\n\r\nevent: endpoint\r\ndata: %s/messages?session=secret\r\n\r\n", other.URL)
	})
	web := serve(t, routes)
	for path, says := range map[string]string{
		"/away":    "it redirects to " + other.URL + "/mcp/…, which is another origin",
		"/moved":   "it redirects to " + other.URL + "/sse",
		"/circle":  "more than 5 times",
		"/sse":     other.URL + "/messages, which is another origin",
		"/locked":  "HTTP 401",
		"/nothing": "HTTP 404",
	} {
		if _, err := connect(t, web.URL+path); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", path, err, says)
		}
	}
}

func TestACallIsNotSentAgainAfterARedirectThatMayFollowItsWork(t *testing.T) {
	var calls atomic.Int32
	handler := mcp.NewStreamableHTTPHandler(helloServer, &mcp.StreamableHTTPOptions{Stateless: true})
	web := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(mcpwire.HeaderName) != "write" {
			handler.ServeHTTP(w, r)
			return
		}
		calls.Add(1)
		http.Redirect(w, r, "/done", http.StatusFound)
	}))
	_, err := mustGreet(t, web.URL).CallTool(t.Context(), Call{Name: "write", Arguments: hello.Arguments})
	if err == nil || strings.Contains(err.Error(), ErrUnsent.Error()) || calls.Load() != 1 {
		t.Errorf("sent %d times: %v", calls.Load(), err)
	}
}

// A sessionServer is strict about elicitation, as the Java SDK is, and asks on
// the session's own stream, as the TypeScript SDK does unless it is told the call.
type sessionServer struct {
	questions, replies chan string
	slowBegan, slowEnd chan struct{}
}

func (s sessionServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "text/event-stream")
		select {
		case question := <-s.questions:
			fmt.Fprintf(w, "event: ping\ndata: not JSON\n\ndata: %s\n\n", question)
		case <-r.Context().Done():
		}
		return
	}
	body, _ := io.ReadAll(r.Body)
	m, _ := mcpwire.Parse(body)
	switch {
	case m.Method == mcpwire.MethodInitialize && strings.Contains(string(body), `"elicitation":{}`):
		answer(w, m.ID, `{"protocolVersion":"2025-06-18"}`)
	case m.Result != nil:
		s.replies <- string(m.Result)
	case strings.Contains(string(body), `"name":"slow"`):
		close(s.slowBegan)
		<-s.slowEnd
		answer(w, m.ID, `{}`)
	case m.Method == mcpwire.MethodCallTool:
		s.questions <- `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}}`
		answer(w, m.ID, <-s.replies)
	case m.IsRequest():
		w.WriteHeader(http.StatusBadRequest)
	}
}

func TestAToolThatAsksTakesItsTurnOverHTTP(t *testing.T) {
	server := sessionServer{make(chan string), make(chan string), make(chan struct{}), make(chan struct{})}
	session, err := connect(t, serve(t, server).URL)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = session.CallTool(t.Context(), Call{Name: "slow", Arguments: hello.Arguments}) }()
	<-server.slowBegan
	go func() {
		defer close(server.slowEnd)
		for t.Context().Err() == nil && session.floor.TryAcquire(1) { // until the asker waits for the floor
			session.floor.Release(1)
		}
	}()

	const accept = `{"action":"accept"}`
	ask := func(context.Context, rawjson.Value) (rawjson.Value, error) { return rawjson.Value(accept), nil }
	reply, err := session.CallTool(t.Context(), Call{Name: "interview", Arguments: hello.Arguments, Asks: true, Ask: ask})
	if string(reply) != accept || err != nil {
		t.Errorf("the server got %s, %v", reply, err)
	}
}
