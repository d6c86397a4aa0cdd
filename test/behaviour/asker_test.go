package behaviour

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// newAsker returns a server on the official SDK with doors that can be opened:
// open_door asks by itself, and force_door leaves the asking to the connector.
func newAsker(older bool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "doors", Version: "1"}, nil)
	if older {
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
				if method == mcpwire.MethodDiscover {
					return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no such method"}
				}
				return next(ctx, method, request)
			}
		})
	}
	var opened sync.Map
	add := func(name string, hints mcp.ToolAnnotations, run func(door string, replies mcp.InputResponseMap) (string, mcp.InputRequestMap)) {
		tool := &mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}, Annotations: &hints}
		server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			arguments, err := rawjson.ParseObject(request.Params.Arguments)
			answer, questions := run(arguments.Text("door"), request.Params.InputResponses)
			if questions != nil {
				return &mcp.CallToolResult{InputRequests: questions}, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer}}}, err
		})
	}
	add("check_door", mcp.ToolAnnotations{ReadOnlyHint: true}, func(door string, _ mcp.InputResponseMap) (string, mcp.InputRequestMap) {
		state, _ := opened.LoadOrStore(door, "shut")
		return state.(string), nil
	})
	add("force_door", mcp.ToolAnnotations{}, func(door string, _ mcp.InputResponseMap) (string, mcp.InputRequestMap) {
		opened.Store(door, "open")
		return "forced", nil
	})
	add("open_door", mcp.ToolAnnotations{DestructiveHint: new(false)}, func(door string, replies mcp.InputResponseMap) (string, mcp.InputRequestMap) {
		reply, replied := replies["sure"].(*mcp.ElicitResult)
		if !replied {
			schema := rawjson.Value(`{"type":"object","properties":{"confirm":{"type":"boolean"}}}`)
			return "", mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Open " + door + "?", RequestedSchema: schema}}
		}
		if reply.Action == "accept" && reply.Content["confirm"] == true {
			opened.Store(door, "open")
		}
		return "the person said " + reply.Action, nil
	})
	return server
}

// frontAsker returns the servers of a site.yaml for a new asker over HTTP.
func frontAsker(t testing.TB, older bool) string {
	server := newAsker(older)
	return fronting(serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: !older})))
}

// frontStdioAsker is frontAsker for an older server on standard input and output.
func frontStdioAsker(t testing.TB) string {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("servers: {main: {command: [%q], env: {%s: '1', GORACE: atexit_sleep_ms=0}}}\ntools: {asks: [open_door]}\n", program, asStdioServer)
}
