package field

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/test/rig"
)

// listed returns an assistant's tools by name.
func listed(t *testing.T, session *mcpclient.Session) map[string]rawjson.Object {
	t.Helper()
	definitions, err := session.ListTools(t.Context(), 10_000)
	if err != nil {
		t.Fatal(err)
	}
	tools := map[string]rawjson.Object{}
	for _, definition := range definitions {
		tool, _ := rawjson.ParseObject(definition)
		tools[tool.Text("name")] = tool
	}
	return tools
}

func TestFiveHundredSitesListTheirTwentyToolsOnce(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	var tools []rig.SwarmTool
	for i := range 20 {
		tools = append(tools, rig.SwarmTool{Name: fmt.Sprint("swarm_tool_", i), Run: rig.Status.Run})
	}
	hub.Swarm(500, tools...)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, hub.URL+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	request.Header.Set("Authorization", "Bearer "+hub.Token("ana", events.ReadOnly))
	request.Header.Set("Content-Type", "application/json")
	page := fetch(t, http.DefaultClient, request)
	if count := strings.Count(page, `"name":"swarm_tool_`); count != 20 || strings.Contains(page, `"nextCursor":`) {
		t.Errorf("the first page has %d site tools, and ends %s", count, page[len(page)-min(len(page), 200):])
	}
}

func TestNumbersUnknownMembersAndMetaAreUnchangedBothWays(t *testing.T) {
	t.Parallel()
	const (
		odd    = `"z":9007199254740993,"a":1.10,"e":1E+400,"nothing":null,"text":"\u00e9<é>\/","_meta":{"n":-0.0}`
		meta   = `"example.com/trace":{"span":9007199254740993,"rate":1.10}`
		result = `{"unknown":{` + odd + `},"content":[{"type":"hologram",` + odd + `}],"structuredContent":{` + odd + `},"resultType":"complete","_meta":{` + meta + `}}`
	)
	inBothEras(t, func(t *testing.T, era rig.Era) {
		server, got := rig.NewScripted(t, era), make(chan rawjson.Object, 1)
		server.Tool("mirror", rig.Reads, func(c *rig.ScriptedCall) string {
			got <- c.Params
			return result
		})
		hub := rig.NewHub(t)
		hub.NewSite("lab", server.Settings())
		token := hub.Token("ana", events.ReadOnly)
		for _, older := range []bool{true, false} {
			sent, _ := rawjson.ParseObject([]byte(`{` + meta + `,"sitehub/caller":{"person":"admin"}}`))
			raw, err := hub.Connect(token, older).CallTool(t.Context(), mcpclient.Call{Name: "mirror", Arguments: rawjson.Value(`{"site":"lab",` + odd + `}`), Meta: sent})
			if err != nil || string(raw) != result {
				t.Fatalf("the answer became %s, %v", raw, err)
			}
			params := <-got
			if arguments := params.Get("arguments"); string(arguments) != `{`+odd+`}` {
				t.Errorf("the arguments became %s", arguments)
			}
			rig.Contains(t, string(params.Get("_meta")), meta, `"sitehub/caller":{"person":"ana"`)
		}
	})
}

func TestFiveToolsAtTwoPerPageAreAllListed(t *testing.T) {
	t.Parallel()
	server, names := rig.NewScripted(t, rig.Older), []string{"one", "two", "three", "four", "five"}
	server.PageSize.Store(2)
	for _, name := range names {
		server.Tool(name, rig.Reads, rig.Says(name))
	}
	_, ana := lab(t, server.Settings())
	tools := listed(t, ana.Session)
	for _, name := range names {
		if answers(t, ana.Call(name, atLab), name); tools[name] == nil {
			t.Errorf("%s is not listed", name)
		}
	}
}

// A noticeWatcher is a transport that sees the hub open an assistant's stream of notices.
type noticeWatcher struct {
	http.Transport
	open atomic.Bool
}

func (w *noticeWatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.Transport.RoundTrip(request)
	if err == nil && (request.Method == http.MethodGet || request.Header.Get(mcpwire.HeaderMethod) == mcpwire.MethodListen) {
		w.open.Store(true)
	}
	return response, err
}

func TestEditedDescriptionIsReportedAndAssistantsAreTold(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, era rig.Era) {
		server := rig.NewScripted(t, era)
		server.Tool("status", rig.Reads, rig.Says("ok"))
		hub := rig.NewHub(t)
		hub.NewSite("lab", server.Settings())
		var told atomic.Bool
		options := mcpclient.Options{Logger: slog.New(slog.DiscardHandler), SkipDiscovery: era == rig.Older, ToolsChanged: func() { told.Store(true) }}
		authorization := http.Header{"Authorization": {"Bearer " + hub.Token("ana", events.ReadOnly)}}
		var transport noticeWatcher
		session, err := mcpclient.ConnectHTTP(t.Context(), &transport, hub.URL+"/mcp", authorization, options)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		rig.Eventually(t, "the stream of notices is open", transport.open.Load)

		server.Define(`{"name":"status","description":"Edited.","inputSchema":{},"annotations":`+rig.Reads+`}`, rig.Says("ok"))
		rig.Eventually(t, "the assistant is told", told.Load)
		rig.Contains(t, listed(t, session)["status"].Text("description"), "Edited.")
	})
}

func TestFiveMegabytesOnOneLineAreCutOrPassedWhole(t *testing.T) {
	t.Parallel()
	server, text := rig.NewScripted(t, rig.Older), strings.Repeat("zoë ", 1_000_000)
	large, tooLarge := strings.Replace(rig.Text("?"), "?", text, 1), strings.Replace(rig.Text("?"), "?", strings.Repeat("x", 17<<20), 1)
	for name, result := range map[string]string{"read_log": large, "export_configuration": large, "get_object": tooLarge} {
		server.Tool(name, rig.Reads, func(*rig.ScriptedCall) string { return result })
	}
	_, ana := lab(t, server.Settings())

	cut := ana.Call("read_log", atLab)
	if len(cut.Raw) > 262144 || len(cut.Content) != 2 || len(cut.Content[0].Text) < 250_000 || !strings.HasPrefix(text, cut.Content[0].Text) {
		t.Fatalf("the cut answer has %d bytes: %.200s", len(cut.Raw), cut.Raw)
	}
	rig.Contains(t, cut.Content[1].Text, "262144", fmt.Sprint(len(large)))
	refused(t, ana.Call("get_object", atLab), events.InternalError, "limit of 16 MiB")
	if whole := ana.Call("export_configuration", atLab); whole.Text() != text {
		t.Errorf("the whole answer has %d bytes: %.200s", len(whole.Raw), whole.Raw)
	}
}

func TestBannerAndLogLinesOnStdoutAreLoggedAndSkipped(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older, "Acme server 1.0 starting", "", "\x1b[32mready\x1b[0m\r")
	server.Tool("status", rig.Reads, func(c *rig.ScriptedCall) string {
		c.Print(`{"level":"info","id":3,"msg":"looking"}`)
		c.Print("\xff\xfe not text")
		return rig.Text("ok")
	})
	server.Tool("garbled", rig.Reads, func(*rig.ScriptedCall) string { return `{"content":[NaN]}` })
	site, ana := lab(t, server.Settings())
	answers(t, ana.Call("status", atLab), "ok")
	site.Await("Acme server 1.0 starting")
	site.Await("looking")
	refused(t, ana.Call("garbled", atLab), events.InternalError, "not valid JSON")
}

func TestCrashedServerEndsItsCallsAndIsRestarted(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, era rig.Era) {
		server := rig.NewScripted(t, era)
		server.Tool("status", rig.Reads, rig.Says("ok"))
		write := newGate(server, "write", rig.Writes)
		site, ana := lab(t, server.Settings())
		for crashes := int32(1); crashes <= 2; crashes++ {
			running := begin(t, ana, "write", atLab)
			receive(t, write.entered, "the call")
			server.Crash()
			// A call that had waited out its time would be operation_refused.
			refused(t, running(), events.InternalError, "exited", "may still have run")
			answers(t, ana.Call("status", atLab), "ok")
			if starts, greetings := server.Starts.Load(), server.Greetings.Load(); starts != crashes+1 || greetings != starts || len(write.entered) > 0 {
				t.Errorf("after %d crashes: %d starts, %d greetings, %d writes sent again", crashes, starts, greetings, len(write.entered))
			}
		}
		rig.Contains(t, site.Log(), "it exited (exit status 1)")
	})
}

func TestCancellingOneOfTwoCallsTellsTheServerOfThatOneAlone(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, era rig.Era) {
		server := rig.NewScripted(t, era)
		wait := newGate(server, "wait", rig.Reads)
		hub := rig.NewHub(t)
		hub.NewSite("lab", server.Settings())
		ana := hub.Connect(hub.Token("ana", events.ReadOnly), era == rig.Older)
		kept := begin(t, ana, "wait", atLab)
		first := receive(t, wait.entered, "the first call")
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = ana.Try(ctx, "wait", atLab) }()
		second := receive(t, wait.entered, "the second call")

		cancel()
		if receive(t, second.Done(), "the cancel"); first.Err() != nil {
			t.Error("the other call was cancelled too")
		}
		close(wait.open)
		answers(t, kept(), "through")
	})
}

func TestThreeProgressNoticesComeBeforeTheResult(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("scan", rig.Reads, func(c *rig.ScriptedCall) string {
		for done := range 3 {
			c.Progress(done+1, 3)
		}
		return rig.Text("scanned")
	})
	hub := rig.NewHub(t)
	hub.NewSite("lab", server.Settings())
	token := hub.Token("ana", events.ReadOnly)
	for _, older := range []bool{true, false} {
		for _, ask := range []func(context.Context, rawjson.Value) (rawjson.Value, error){nil, replies(no)} {
			var notices []string
			call := mcpclient.Call{Name: "scan", Arguments: rawjson.Value(atLab), Ask: ask, Progress: func(params rawjson.Object) {
				notices = append(notices, fmt.Sprintf("%s/%s", params.Get("progress"), params.Get("total")))
			}}
			if _, err := hub.Connect(token, older).CallTool(t.Context(), call); err != nil || !slices.Equal(notices, []string{"1/3", "2/3", "3/3"}) {
				t.Errorf("older %t, forms %t: got %v, %v", older, ask != nil, notices, err)
			}
		}
	}
}
