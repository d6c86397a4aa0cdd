package telemetry

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// A collector takes spans over OTLP/HTTP.
type collector struct {
	mu    sync.Mutex
	spans []*otlp.Span
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var traces otlp.TracesData
	body, _ := io.ReadAll(r.Body)
	if r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &traces) != nil {
		http.NotFound(w, r)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range traces.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
}

// childOf returns the one span whose parent a traceparent names.
func (c *collector) childOf(t *testing.T, parent string) *otlp.Span {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	children := slices.DeleteFunc(slices.Clone(c.spans), func(s *otlp.Span) bool { return traceParent(s.TraceId, s.ParentSpanId) != parent })
	if len(children) != 1 {
		t.Fatalf("%s has %d children among %v", parent, len(children), c.spans)
	}
	return children[0]
}

func traceParent(trace, span []byte) string { return fmt.Sprintf("00-%x-%x-01", trace, span) }
func asParent(s *otlp.Span) string          { return traceParent(s.TraceId, s.SpanId) }

func assistantSpan(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }

func attributes(s *otlp.Span) (text string) {
	for _, attribute := range s.Attributes {
		text += attribute.Key + "=" + attribute.Value.GetStringValue() + "\n"
	}
	return text
}

// tracedSite starts a site whose tool answers with the trace context that it was given.
func tracedSite(t *testing.T, hub *rig.Hub) *rig.Site {
	server := rig.NewServer(t)
	tool := &mcp.Tool{Name: "context", InputSchema: map[string]string{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := fmt.Sprintf("parent %v state %v", request.Params.Meta["traceparent"], request.Params.Meta["tracestate"])
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
	return hub.NewSite("lab", server.Settings())
}

// callWith calls that tool, with a traceparent in the header, in _meta or in both.
func callWith(t *testing.T, hub *rig.Hub, token, arguments, inHeader, inMeta string) string {
	meta := `{}`
	if inMeta != "" {
		meta = fmt.Sprintf(`{"traceparent":%q,"tracestate":"from=meta"}`, inMeta)
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"context","arguments":%s,"_meta":%s}}`, arguments, meta)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, hub.URL+"/mcp", strings.NewReader(body)) // the URL is sound
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Traceparent": {inHeader}, "Tracestate": {"from=header"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestATraceRunsFromAssistantToServer(t *testing.T) {
	spans := &collector{}
	listener := httptest.NewServer(spans)
	t.Cleanup(listener.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", listener.URL)
	hub := rig.NewHub(t)
	tracedSite(t, hub)
	token := hub.Token("ana", events.ReadOnly)
	byHeader := callWith(t, hub, token, `{"site":"lab","note":"private words"}`, assistantSpan(1), "")
	byMeta := callWith(t, hub, token, `{"site":"lab"}`, assistantSpan(9), assistantSpan(2))
	acrossTag := callWith(t, hub, token, `{"tag":"East"}`, assistantSpan(3), "")
	callWith(t, hub, token, `{"site":"nowhere"}`, assistantSpan(4), "")
	garbled := callWith(t, hub, token, `{"site":"lab"}`, "not a traceparent", "")
	hub.Stop() // which sends the spans that are left

	call := spans.childOf(t, assistantSpan(1))
	rig.Contains(t, byHeader, "parent "+asParent(call)+" state from=header")
	rig.Contains(t, call.Name+attributes(call), "tools/call context", "sitehub.site=lab", "sitehub.outcome=done", "sitehub.call.id=")
	if strings.Contains(call.String(), "private words") {
		t.Errorf("a span holds the arguments: %v", call)
	}
	rig.Contains(t, byMeta, "parent "+asParent(spans.childOf(t, assistantSpan(2)))+" state from=meta")
	tagCall := spans.childOf(t, assistantSpan(3))
	rig.Contains(t, acrossTag, "parent "+asParent(spans.childOf(t, asParent(tagCall))))
	refused := spans.childOf(t, assistantSpan(4))
	rig.Contains(t, refused.Status.Code.String()+attributes(refused), "ERROR", "error.type=not_found")
	rig.Contains(t, garbled, "parent 00-")
}

func TestAnotherExportProtocolIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	command := rig.Command(t, "hub", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	command.Env = append(command.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+rig.FreeAddress(t), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	rig.Contains(t, rig.Try(t, command).Stderr, "http/protobuf", `"grpc"`)
}

func TestAHubWithNoCollectorPassesTheContextOnAndLogsJSON(t *testing.T) {
	t.Setenv("OTEL_SDK_DISABLED", "true")
	hub := rig.NewHub(t, "--log-format", "json", "--log-level", "debug")
	site := tracedSite(t, hub)
	site.Stop()
	site.Process = rig.Start(t, site.Command("run", "--log-format", "json", "--log-level", "debug"))
	site.Await("connected to the hub")
	site.AwaitConnected()
	token := hub.Token("ana", events.ReadOnly)
	rig.Contains(t, callWith(t, hub, token, `{"site":"lab","note":"private words"}`, assistantSpan(1), ""), "parent "+assistantSpan(1))
	if answer := callWith(t, hub, token, `{"site":"lab"}`, "", ""); !strings.Contains(answer, "parent ") || strings.Contains(answer, "parent 00-") {
		t.Errorf("a call in no trace got %s", answer)
	}
	site.Stop()
	hub.Stop()

	for line := range strings.Lines(hub.Log() + site.Log()) {
		record, err := rawjson.ParseObject([]byte(line))
		if err != nil || record.Text("time") == "" || record.Text("level") == "" || record.Text("msg") == "" {
			t.Errorf("not a log record: %s", line)
		}
		for _, secret := range []string{token, hub.AdminToken(), "private words"} {
			if strings.Contains(line, secret) {
				t.Errorf("a secret is logged: %s", line)
			}
		}
	}
}
