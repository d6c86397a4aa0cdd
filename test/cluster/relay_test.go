package cluster_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/wire/mcpclient"
	"sitehub/test/rig"
)

func TestAnyNodeTakesAnyRequest(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 3)
	server := newTally(t)
	cancelled, seen := make(chan struct{}), make(chan struct{})
	server.Tool("wait", true, func(ctx context.Context, _ rig.ToolCall) string {
		server.entered <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return ""
	})
	server.Tool("get_object", true, func(context.Context, rig.ToolCall) string { return strings.Repeat("x", 6<<20) })
	server.AddTool(&mcp.Tool{Name: "count", InputSchema: map[string]string{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			err := request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: 1})
			<-seen
			return &mcp.CallToolResult{}, err
		})
	lab := hub.NewSite("lab", server.Settings())
	hub.NewSite("shop", rig.SampleServer+rig.MapOperators)
	token := hub.Token("ana", events.ReadWrite)
	_, elsewhere := holder(t, hub, "lab")

	t.Run("calls and tag calls", func(t *testing.T) {
		for _, node := range hub.Nodes {
			ana := node.Direct().Connect(token, false)
			rig.Contains(t, ana.Call("status", `{"site":"lab"}`).Text(), "lab")
			rig.Contains(t, ana.Call("get_instance_info", `{"tag":"East"}`).Text(), `"done":2`)
		}
	})
	t.Run("a job's long call", func(t *testing.T) {
		ana := elsewhere.Direct().Connect(token, false)
		started, _ := rawjson.ParseObject(ana.Call("start_job", `{"tool":"get_instance_info","tag":"East","timeoutSeconds":3600}`).StructuredContent)
		rig.Contains(t, ana.Call("get_job", `{"waitSeconds":30,"jobId":"`+started.Text("jobId")+`"}`).Text(), `"done":2`)
	})
	t.Run("an answer past gRPC's usual limit", func(t *testing.T) {
		if size := len(elsewhere.Direct().Connect(token, false).Call("get_object", `{"site":"lab"}`).Text()); size != 6<<20 {
			t.Errorf("got %d bytes", size)
		}
	})
	t.Run("progress", func(t *testing.T) {
		_, err := elsewhere.Direct().Connect(token, false).CallTool(t.Context(), mcpclient.Call{
			Name: "count", Arguments: rawjson.Value(`{"site":"lab"}`), Progress: func(rawjson.Object) { close(seen) },
		})
		if err != nil {
			t.Error(err)
		}
	})
	// Through the proxy, a reply or a cancel comes to another node than its call did.
	for era, older := range map[string]bool{"older": true, "2026-07-28": false} {
		t.Run("confirmations, "+era, func(t *testing.T) {
			ana, asked := hub.Connect(token, older), 0
			ana.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
				asked++
				return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
			}
			for range hub.Nodes {
				if result := ana.Call("set_zone_state", `{"site":"shop","zone":"lobby","state":"disarmed"}`); result.IsError {
					t.Errorf("got %s", result.Raw)
				}
			}
			if asked < len(hub.Nodes) {
				t.Errorf("asked %d times", asked)
			}
		})
		t.Run("cancellation, "+era, func(t *testing.T) {
			ana := hub.Connect(token, older)
			for range hub.Nodes {
				ctx, cancel := context.WithCancel(t.Context())
				go func() { _, _ = ana.Try(ctx, "wait", `{"site":"lab"}`) }()
				<-server.entered
				cancel()
				<-cancelled
			}
			for _, event := range hub.Events("--type", "CallFinished", "--tool", "wait") {
				rig.Contains(t, string(event.Body), "was cancelled")
			}
		})
	}
	t.Run("a revoke holds on every node once it has returned", func(t *testing.T) {
		var assistants []*rig.Assistant
		for _, node := range hub.Nodes {
			assistants = append(assistants, node.Direct().Connect(token, false))
		}
		hub.Do("revoke", "Operators", "East")
		for _, ana := range assistants {
			if result := ana.Call("status", `{"site":"lab"}`); result.Code != events.NotFound {
				t.Errorf("got %s", result.Raw)
			}
		}
		hub.Do("grant", "Operators", "East")
	})
	t.Run("operators see and reach the actors of every node", func(t *testing.T) {
		through := elsewhere.Direct()
		trees := rig.Decode[[]actors.Tree](t, []byte(through.Do("actors", "--json")))
		idle := 0
		for _, tree := range trees {
			for _, actor := range tree.Actors {
				if actor.State == "idle" {
					idle++
				}
			}
		}
		if len(trees) != len(hub.Nodes) || idle != 2 {
			t.Errorf("got %+v", trees)
		}
		through.Do("actors", "drop", "lab")
		lab.Await("an operator dropped it")
		awaitCalls(t, through.Connect(token, false), "lab")
	})
	t.Run("one sign-in opens the console on every node", func(t *testing.T) {
		browser := hub.SignedIn("admin")
		for range hub.Nodes {
			response, err := browser.Get(hub.URL + "/console/actors")
			if err != nil {
				t.Fatal(err)
			}
			page, _ := io.ReadAll(response.Body)
			response.Body.Close()
			for _, node := range hub.Nodes {
				rig.Contains(t, string(page), node.Run())
			}
		}
	})
	t.Run("every node follows a key rotation", func(t *testing.T) {
		hub.Do("keys", "rotate")
		elsewhere.Stop()
		elsewhere.Start()
		for _, node := range hub.Nodes {
			awaitCalls(t, node.Direct().Connect(token, false), "lab")
		}
	})
	t.Run("clones on different nodes", func(t *testing.T) {
		clone := &rig.Site{Hub: hub, Label: "lab", Dir: filepath.Join(t.TempDir(), "clone")}
		if err := os.CopyFS(clone.Dir, os.DirFS(lab.Dir)); err != nil {
			t.Fatal(err)
		}
		with, _ := holder(t, hub, "lab")
		with.Exclude(func() { clone.Start() })
		if !lab.View().Cloned {
			t.Error("the clone went unnoticed")
		}
		clone.Kill()
		awaitCalls(t, hub.Connect(token, false), "lab")
	})
	t.Run("a node on its own is kept off the store", func(t *testing.T) {
		out := rig.Try(t, hub.Command("serve", "--data", t.TempDir(), "--listen", rig.FreeAddress(t)))
		rig.Contains(t, out.Stderr, "--node-listen")
		if out.Status != 1 {
			t.Errorf("exit status %d", out.Status)
		}
	})
	verify(t, hub)
}

func TestNodesShareEventStoreDB(t *testing.T) {
	t.Parallel()
	hub := rig.NewClusterOn(t, esdbtest.Start(t).URL(), 2)
	server := newTally(t)
	hub.NewSite("lab", server.Settings())
	for _, node := range hub.Nodes {
		rig.Contains(t, node.Direct().Assistant("ana").Call("write", `{"site":"lab","id":"both"}`).Text(), "written")
	}
	if ran := server.ran("both"); ran != 2 {
		t.Errorf("two writes ran %d times", ran)
	}
	verify(t, hub)
}

func TestNodeFlagsAreChecked(t *testing.T) {
	for want, flags := range map[string][]string{
		"a store that they can share":          {"--node-listen", "127.0.0.1:0"},
		"--node-advertise needs --node-listen": {"--node-advertise", "hub1:7000"},
		"--node-advertise must say":            {"--store", "postgres://", "--node-listen", ":0"},
		"--node-advertise takes HOST:PORT":     {"--store", "postgres://", "--node-listen", "127.0.0.1:0", "--node-advertise", "hub1"},
	} {
		out := rig.Try(t, rig.Command(t, "hub", append([]string{"serve", "--data", t.TempDir()}, flags...)...))
		if rig.Contains(t, out.Stderr, want); out.Status != 2 {
			t.Errorf("%s: exit status %d", flags, out.Status)
		}
	}
}
