package behaviour

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// A script is an MCP server that decodes nothing, so that a rule can say exactly
// what it lists and answers. Every tool does what its argument "act" names.
type script struct {
	url   string
	tools []rawjson.Value

	mu   sync.Mutex
	acts []*act
}

var scriptTools = []string{
	`{"name":"read","description":"Reads.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`,
	`{"name":"write","description":"Adds.","inputSchema":{"type":"object"},"annotations":{"destructiveHint":false}}`,
	`{"name":"erase","description":"Destroys.","inputSchema":{"type":"object"}}`,
	`{"name":"get_object","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`,
	`{"name":"export_configuration","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`,
}

// newScript lists the given definitions, or else scriptTools.
func newScript(t testing.TB, definitions ...string) *script {
	s := &script{}
	if definitions == nil {
		definitions = scriptTools
	}
	for _, definition := range definitions {
		s.tools = append(s.tools, rawjson.Value(definition))
	}
	s.url = serve(t, s)
	return s
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { _ = server.Config.Close() }) // Close would wait for tools that block on purpose
	return server.URL
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request, err := mcpwire.Parse(body)
	if err != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	reply := mcpwire.Message{ID: request.ID}
	switch request.Method {
	case mcpwire.MethodDiscover:
		reply.Result = rawjson.Value(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	case mcpwire.MethodListTools:
		reply.Result = rawjson.Object{{Name: "tools", Value: rawjson.Array(s.tools)}}.JSON()
	case mcpwire.MethodCallTool:
		if reply.Result = s.call(r.Context(), request.Params); len(reply.Result) == 0 {
			reply.Error = mcpwire.Errorf(mcpwire.CodeInternal, "the controller is on fire")
			reply.Error.Data = rawjson.Value(`{"zone":7}`)
		}
	default:
		reply.Error = mcpwire.Errorf(mcpwire.CodeMethodNotFound, "no such method")
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply.Line())
}

// A visit is one call as the server got it.
type visit struct {
	Site      string
	Arguments rawjson.Value
	Meta      rawjson.Object
}

func (s *script) call(ctx context.Context, raw rawjson.Value) rawjson.Value {
	params, _ := rawjson.ParseObject(raw)
	v := visit{Arguments: params.Get("arguments"), Meta: params.Object("_meta")}
	v.Site = v.Meta.Object(mcpwire.MetaCaller).Text("site")
	number, err := strconv.Atoi(string(params.Object("arguments").Get("act")))
	if err != nil {
		return text(string(v.Arguments))
	}
	s.mu.Lock()
	a := s.acts[number]
	a.visits = append(a.visits, v)
	s.mu.Unlock()
	return a.run(ctx, v)
}

// An act is what the tools do for one rule. It keeps the calls that reached it.
type act struct {
	script *script
	number int
	run    func(context.Context, visit) rawjson.Value // an empty result is an MCP error
	visits []visit
}

func (s *script) act(run func(context.Context, visit) rawjson.Value) *act {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := &act{script: s, number: len(s.acts), run: run}
	s.acts = append(s.acts, a)
	return a
}

func (s *script) answering(result rawjson.Value) *act {
	return s.act(func(context.Context, visit) rawjson.Value { return result })
}

func (s *script) ok() *act { return s.answering(text("ok")) }

// holding answers only once release has been called.
func (s *script) holding() (_ *act, release func()) {
	released, release := context.WithCancel(context.Background())
	return s.act(func(ctx context.Context, _ visit) rawjson.Value {
		select {
		case <-released.Done():
		case <-ctx.Done():
		}
		return text("ok")
	}), release
}

func (a *act) at(site string) string    { return fmt.Sprintf(`{"site":%q,"act":%d}`, site, a.number) }
func (a *act) across(tag string) string { return a.from(tag, "") }

func (a *act) from(tag, cursor string) string {
	if cursor == "" {
		return fmt.Sprintf(`{"tag":%q,"act":%d}`, tag, a.number)
	}
	return fmt.Sprintf(`{"tag":%q,"siteCursor":%q,"act":%d}`, tag, cursor, a.number)
}

func (a *act) visited() []visit {
	a.script.mu.Lock()
	defer a.script.mu.Unlock()
	return slices.Clone(a.visits)
}

// sites returns the labels of the sites where the act has run, sorted.
func (a *act) sites() (labels []string) {
	for _, v := range a.visited() {
		labels = append(labels, v.Site)
	}
	slices.Sort(labels)
	return labels
}

func (a *act) awaitVisits(t testing.TB, count int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint(count, " calls have reached the server"), func() bool { return len(a.visited()) >= count })
}

func text(content string) rawjson.Value { return mcpwire.Text(content).JSON() }

func encode[T any](v T) rawjson.Value { return rawjson.Encode(v) }
