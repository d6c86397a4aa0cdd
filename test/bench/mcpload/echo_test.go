package main

import (
	"strings"
	"testing"
)

func TestEchoAnswersEachKindOfMessage(t *testing.T) {
	tests := []struct{ name, in, want string }{
		{"initialize", `{"id":1,"method":"initialize"}`, `"protocolVersion":"2025-06-18"`},
		{"list", `{"id":1,"method":"tools/list"}`, `"readOnlyHint":true`},
		{"call", `{"id":"a","method":"tools/call","params":{"name":"echo","arguments":{"message":"x\"y"}}}`,
			`"id":"a","result":{"content":[{"type":"text","text":"x\"y"}]}`},
		{"unknown method", `{"id":1,"method":"nope","params":[]}`, `"code":-32601`},
		{"unknown tool", `{"id":1,"method":"tools/call","params":{"name":"nope"}}`, `"code":-32602`},
		{"no message", `{"id":1,"method":"tools/call","params":{"name":"echo"}}`, `"code":-32602`},
		{"batch", `[]`, `"code":-32600`},
		{"not JSON", `{`, `"code":-32700`},
		{"notification", `{"method":"notifications/initialized"}`, ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var out strings.Builder
			if err := serveStdio(strings.NewReader(test.in+"\n"), &out); err != nil {
				t.Fatal(err)
			}
			if got := out.String(); !strings.Contains(got, test.want) || (test.want == "" && got != "") {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
