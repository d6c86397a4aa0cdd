package rig

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// Assistant is an MCP client of the hub that keeps results raw.
type Assistant struct {
	*mcpclient.Session
	t testing.TB
	// Ask, if set, answers the hub's forms.
	Ask func(ctx context.Context, form rawjson.Value) (rawjson.Value, error)
}

// Assistant connects with protocol 2026-07-28 as a person, with read-write access.
func (h *Hub) Assistant(person string) *Assistant {
	h.T.Helper()
	return h.Connect(h.Token(person, events.ReadWrite), false)
}

// Connect connects with a token, as a session-based client if older.
func (h *Hub) Connect(token string, older bool) *Assistant {
	h.T.Helper()
	assistant, err := h.TryConnect(h.T.Context(), token, older)
	if err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(assistant.Close)
	return assistant
}

// TryConnect is Connect for any goroutine, which must close the Assistant.
func (h *Hub) TryConnect(ctx context.Context, token string, older bool) (*Assistant, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	options := mcpclient.Options{Name: "test", Logger: slog.New(slog.DiscardHandler), SkipDiscovery: older}
	session, err := mcpclient.ConnectHTTP(ctx, transport, h.URL+"/mcp", http.Header{"Authorization": {"Bearer " + token}}, options)
	if err != nil {
		return nil, err
	}
	return &Assistant{Session: session, t: h.T}, nil
}

// Result is a tool's result.
type Result struct {
	mcpwire.ToolResult
	Raw rawjson.Value
	// For one of the hub's refusals:
	Code       events.Code                `json:"code"`
	MayHaveRun bool                       `json:"mayHaveRun"`
	CallID     string                     `json:"callId"`
	Approval   projections.ApprovalNotice `json:"approval"`
}

// Text joins the result's text blocks.
func (r Result) Text() string {
	var texts []string
	for _, block := range r.Content {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n")
}

// Try calls a tool. Unlike Call, any goroutine may use it.
func (a *Assistant) Try(ctx context.Context, tool, arguments string) (Result, error) {
	raw, err := a.CallTool(ctx, mcpclient.Call{Name: tool, Arguments: rawjson.Value(arguments), Ask: a.Ask})
	result := Result{Raw: raw}
	if err == nil {
		err = rawjson.DecodeInto(raw, &result.ToolResult)
	}
	if meta, _ := rawjson.ParseObject(result.Meta); meta.Get("sitehub/error") != nil {
		err = rawjson.DecodeInto(meta.Get("sitehub/error"), &result)
	}
	return result, err
}

// Call calls a tool, and fails the test unless there is a result.
func (a *Assistant) Call(tool, arguments string) Result {
	a.t.Helper()
	result, err := a.Try(a.t.Context(), tool, arguments)
	if err != nil {
		a.t.Fatalf("%s %.200s: %v", tool, arguments, err)
	}
	return result
}

// Structured calls a tool that should succeed, and decodes its structuredContent.
func Structured[T any](a *Assistant, tool, arguments string) T {
	a.t.Helper()
	result := a.Call(tool, arguments)
	if result.IsError {
		a.t.Fatalf("%s %.200s: %s", tool, arguments, result.Text())
	}
	return Decode[T](a.t, result.StructuredContent)
}

// Server is an MCP server on loopback whose tools the test provides.
type Server struct {
	*mcp.Server
	URL string
}

// NewServer starts a 2026-07-28 server with no tools.
func NewServer(t testing.TB) *Server {
	s := &Server{Server: mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})}
	options := &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, options))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		_ = listener.Config.Close() // Close would wait for tools that block on purpose
	})
	s.URL = listener.URL
	return s
}

// Settings is a site.yaml that fronts the server for Operators.
func (s *Server) Settings() string { return "servers: {main: {url: '" + s.URL + "'}}\n" + MapOperators }

// ToolCall is what a Server's tool is given.
type ToolCall struct {
	Site      string `json:"site"`
	CallID    string `json:"callId"`
	Arguments rawjson.Object

	Confirmation string `json:"confirmation"`
	Rollout      string `json:"rollout"`
	ConfirmedBy  string `json:"confirmedBy"`
	ApprovedBy   string `json:"approvedBy"`
}

// Tool adds a tool that answers with text, and needs no confirmation.
func (s *Server) Tool(name string, readOnly bool, run func(context.Context, ToolCall) string) {
	tool := &mcp.Tool{
		Name: name, Description: "A test's tool.", InputSchema: map[string]string{"type": "object"},
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly, DestructiveHint: new(false)},
	}
	s.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call, err := rawjson.Decode[ToolCall](rawjson.Encode(request.Params.Meta[mcpwire.MetaCaller]))
		call.Arguments, _ = rawjson.ParseObject(request.Params.Arguments)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, call)}}}, err
	})
}
