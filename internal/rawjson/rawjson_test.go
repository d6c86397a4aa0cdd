package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEditsLeaveOtherMembersAndTheOriginalAsWritten(t *testing.T) {
	const text = `{"b":9007199254740993,"a":1.10,"c":{"z":"\u00e9\ud83d", "z":1e2}}`
	object, err := ParseObject([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]Object{
		`{"b":9007199254740993,"a":null,"c":{"z":"\u00e9\ud83d", "z":1e2}}`: object.With("a", Value("null")),
		`{"b":9007199254740993,"a":1.10,"d":"\""}`:                          object.Without("c", "x").With("d", String(`"`)),
		`{"c":9007199254740993,"a":1.10}`:                                   object.Renamed("b", "c"),
		text:                                                                object.Renamed("x", "a"),
	} {
		if string(got.JSON()) != want {
			t.Errorf("got %s, want %s", got.JSON(), want)
		}
	}
	if string(object.JSON()) != text {
		t.Errorf("the original became %s", object.JSON())
	}
}

func TestParseObjectSaysWhatIsWrong(t *testing.T) {
	for text, cause := range map[string]string{
		`{"site":"a","\u0073ite":"b"}`: `"site" appears twice`,
		`[{}]`:                         "not a JSON object",
		`{} {}`:                        "more text",
		`{"a":`:                        "EOF",
		`{"a":1,}`:                     "invalid character",
	} {
		if _, err := ParseObject([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}

func TestCanonicalIgnoresOrderAndEscapesButNotNumbers(t *testing.T) {
	if got := Canonical(Value(`{"b": "\u00e9", "a": [{"y":9007199254740993,"x":1.10}]}`)); string(got) != `{"a":[{"x":1.10,"y":9007199254740993}],"b":"é"}` {
		t.Errorf("got %s", got)
	}
}

// standard is what encoding/json makes of data, and how deep that is.
func standard(t *testing.T, data []byte) (tokens []json.Token, deepest int) {
	if !json.Valid(data) {
		t.Fatalf("%q is not JSON", data)
	}
	decoder, depth := json.NewDecoder(bytes.NewReader(data)), 0
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch tokens = append(tokens, token); token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		deepest = max(deepest, depth)
	}
	return tokens, deepest
}

// An object that is taken apart and put together means to another parser what it did before.
func FuzzObject(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : [ 1 , {"b":null} ] } `, "{\"a\":\r\n\"]}\\\\\",\"\\\"{\":[[-0.0e+1]]}", `{"\u0061":"\ud83d"}`, "{\"a\":\"\xff\"}", `{"a":1}x`, `{"a"}`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		object, err := ParseObject(data)
		if err != nil {
			return
		}
		want, depth := standard(t, data)
		for _, form := range []Value{object.JSON(), Compact(data), Indent(data), OneLine(data)} {
			if got, _ := standard(t, form); !reflect.DeepEqual(got, want) {
				t.Errorf("%q became %q", data, form)
			}
		}
		if Depth(data) != depth || bytes.ContainsAny(OneLine(data), "\r\n") {
			t.Errorf("%q: depth %d, want %d; on one line %q", data, Depth(data), depth, OneLine(data))
		}
	})
}

func FuzzStringAndPrefix(f *testing.F) {
	for limit := range uint8(8) {
		f.Add("a\"é🙂\x00", limit)
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		text = strings.ToValidUTF8(text, "")
		if back, ok := Text(String(text)); !ok || back != text {
			t.Errorf("%q came back as %q", text, back)
		}
		prefix := Prefix(text, int(limit))
		_, next := utf8.DecodeRuneInString(text[len(prefix):])
		if !strings.HasPrefix(text, prefix) || !utf8.ValidString(prefix) || len(prefix) > int(limit) || next > 0 && len(prefix)+next <= int(limit) {
			t.Errorf("the first %d bytes of %q are %q", limit, text, prefix)
		}
	})
}

func TestAppendGivesWhatEncodeGivesWhateverTheRoom(t *testing.T) {
	value := map[string]Value{"b": Value(`"\ud83d"`), "a": Value(`[1.0, 12345678901234567890]`), "long": String(strings.Repeat("é", 300))}
	want := "kept" + string(Encode(value))
	for room := range 2 * len(want) {
		if got := Append(append(make([]byte, 0, room), "kept"...), value); string(got) != want {
			t.Fatalf("with room for %d bytes it gave %s", room, got)
		}
	}
}
