package mcpwire

import (
	"bytes"
	"strings"
	"testing"
)

// FuzzParse checks that whatever is read can be written on one line, and read back the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"a":1.10}}`,
		"{\"result\":{\n\"a\":\"\\n\"\r\n},\"id\":\"x\",\"jsonrpc\":\"2.0\"}",
		`{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"no","data":[1]}}`,
		`{"jsonrpc":"2.0","method":"ping"}`, `{"level":"info"}`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := Parse(data)
		if err != nil {
			return
		}
		line := message.Line()
		again, err := Parse(line)
		if err != nil || !bytes.Equal(again.Line(), line) || bytes.IndexAny(line, "\r\n") != len(line)-1 {
			t.Fatalf("%q became %q: %v", data, line, err)
		}
	})
}

func TestAnyTextSurvivesAHeader(t *testing.T) {
	for _, text := range []string{"plain", "", " padded ", "a\r\nb: c", "zoë", "=?base64?YQ==?="} {
		value := EncodeHeader(text)
		if DecodeHeader(value) != text || strings.ContainsAny(value, " \r\në") {
			t.Errorf("%q became %q", text, value)
		}
	}
}
