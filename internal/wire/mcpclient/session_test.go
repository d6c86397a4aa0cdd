package mcpclient

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

var quiet = Options{Name: "test", Logger: slog.New(slog.DiscardHandler)}

// older connects to a stdio server that ignores server/discover, and gives other messages to handle.
func older(t *testing.T, handle func(m mcpwire.Message, out io.Writer)) *Session {
	fromClient, input := io.Pipe()
	output, toClient := io.Pipe()
	go func() {
		defer toClient.Close()
		for lines := bufio.NewScanner(fromClient); lines.Scan(); {
			switch m, _ := mcpwire.Parse([]byte(lines.Text())); m.Method {
			case mcpwire.MethodDiscover, "notifications/initialized":
			case mcpwire.MethodInitialize:
				answer(toClient, m.ID, `{"protocolVersion":"2024-11-05"}`)
			default:
				handle(m, toClient)
			}
		}
	}()
	session, err := ConnectStdio(t.Context(), output, input, quiet)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

func answer(out io.Writer, id rawjson.Value, result string) {
	fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\r\n", id, result)
}

func TestQuestionWhoseCallIsNotCertainIsCancelled(t *testing.T) {
	for name, othersTime := range map[string]time.Duration{"another call is running": time.Hour, "another was just cancelled": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var calls []rawjson.Value
			session := older(t, func(m mcpwire.Message, out io.Writer) {
				switch m.Method {
				case "":
					answer(out, calls[1], string(m.Result))
				case mcpwire.MethodCallTool:
					if calls = append(calls, m.ID); len(calls) == 2 {
						fmt.Fprintln(out, `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}}`)
					}
				}
			})
			call := Call{Name: "tool", Arguments: rawjson.Value(`{}`), Ask: func(context.Context, rawjson.Value) (rawjson.Value, error) {
				return rawjson.Value(`{"action":"accept"}`), nil
			}}
			other, cancel := context.WithTimeout(t.Context(), othersTime)
			defer cancel()
			go func() { _, _ = session.CallTool(other, call) }()
			time.Sleep(2 * time.Second)
			if reply, err := session.CallTool(t.Context(), call); string(reply) != cancelReply || err != nil {
				t.Errorf("%s: the server got %s, %v", name, reply, err)
			}
		})
	}
}

func TestArgumentsMarkedForItAreRepeatedInHeaders(t *testing.T) {
	const schema = `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},"n":{"type":"integer","x-mcp-header":"N"}}}`
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "route", InputSchema: rawjson.Value(schema)}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		header := request.Extra.Header
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: mcpwire.DecodeHeader(header.Get("Mcp-Param-Region")) + header.Get("Mcp-Param-N")}}}, nil
	})
	var failing atomic.Int32
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(mcpwire.HeaderName) == "hang_up" {
			failing.Add(1)
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	defer web.Close()
	session, err := ConnectHTTP(t.Context(), &http.Transport{}, web.URL, nil, quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), Call{Name: "route", Arguments: rawjson.Value(`{"region":"Zürich\n","n":7}`), Definition: rawjson.Value(`{"inputSchema":` + schema + `}`)})
	if err != nil || !strings.Contains(string(result), `Zürich\n7`) {
		t.Errorf("got %s, %v", result, err)
	}

	t.Run("and a call whose connection drops is not sent again", func(t *testing.T) {
		_, err := session.CallTool(t.Context(), Call{Name: "hang_up", Arguments: rawjson.Value(`{}`)})
		if err == nil || strings.Contains(err.Error(), ErrUnsent.Error()) || failing.Load() != 1 {
			t.Errorf("sent %d times: %v", failing.Load(), err)
		}
	})
}
