package rawjson

import (
	"strings"
	"testing"
)

func TestBrokenTextIsFoundAndPlaced(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\":[1,\"caf\xe9\"]}":  `the byte 0xE9, which is not UTF-8, at "/a/1"`,
		"{\"caf\xe9\":1}":          "the byte 0xE9, which is not UTF-8, in a member's name",
		"{\"a\":\"\xed\xa0\xbd\"}": "the byte 0xED",
		`{"a":"\ud83d"}`:           `half of a surrogate pair, such as \ud83d alone, at "/a"`,
		`{"a":"\ude00 and more"}`:  "half of a surrogate pair",
		`{"a":"\ud83d\u0041"}`:     "half of a surrogate pair",
	} {
		if err := CheckUnicode(Value(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for _, text := range []string{``, `null`, `{"café":"\ud83d\ude00 😀 \ufffd \u0000"}`, `{"a":"\\ud83d"}`, `{"a":{"b":1,"b":2}}`} {
		if err := CheckUnicode(Value(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
