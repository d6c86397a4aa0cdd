package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// sseServer is the echo server with a session and SSE replies, in which it
// replaces one text with another.
func sseServer(old, replacement string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body)
		inSession := r.Header.Get("Mcp-Session-Id") == "s1" && r.Header.Get("MCP-Protocol-Version") == protocolVersion
		if !inSession && !bytes.Contains(message, []byte(`"initialize"`)) {
			http.Error(w, "no session", http.StatusBadRequest)
			return
		}
		w.Header().Set("Mcp-Session-Id", "s1")
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "id: 0\ndata:\n\ndata: {\"method\":\"notifications/progress\"}\n\n")
		fmt.Fprintf(w, "event: message\r\ndata: %s\r\n\r\n", strings.Replace(string(answer(message)), old, replacement, 1))
	})
}

func TestLoadCountsOnlyCallsWhoseAnswerIsRight(t *testing.T) {
	tests := []struct {
		name       string
		handler    http.Handler
		tool       string
		wantErrors int
	}{
		{"JSON", echoHandler(), "echo", 0},
		{"SSE", sseServer("", ""), "echo", 0},
		{"JSON-RPC error", echoHandler(), "nope", 20},
		{"tool error", sseServer(`"content"`, `"isError":true,"content"`), "echo", 20},
		{"wrong message", sseServer(`."}`, `0."}`), "echo", 20},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			server := httptest.NewServer(test.handler)
			defer server.Close()
			options, err := parseLoadOptions([]string{"-url", server.URL + "/mcp", "-tool", test.tool, "-c", "2", "-n", "20"})
			if err != nil {
				t.Fatal(err)
			}
			got, err := runLoad(options)
			if err != nil {
				t.Fatal(err)
			}
			if got.Errors != test.wantErrors || got.Calls != 20-test.wantErrors {
				t.Errorf("got %+v, want %d errors in 20 calls", got, test.wantErrors)
			}
		})
	}
}
