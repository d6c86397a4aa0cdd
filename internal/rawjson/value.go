package rawjson

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// verbatim accepts whatever a real server may write inside a value, such as
// half a surrogate pair, and keeps its escapes.
var verbatim = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
)

var encoding = json.JoinOptions(verbatim, json.Deterministic(true))

// Encode marshals one of the program's own types. Raw values inside it must be
// valid JSON, so a failure is a bug and panics.
func Encode[T any](v T) Value {
	data, err := json.Marshal(v, encoding)
	if err != nil {
		panic(fmt.Errorf("encoding %T: %w", v, err))
	}
	return data
}

// Append is Encode onto the end of dst.
func Append[T any](dst []byte, v T) []byte {
	out := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(out, v, encoding); err != nil {
		panic(fmt.Errorf("encoding %T: %w", v, err))
	}
	return out.Bytes()
}

// Decode unmarshals data, ignoring members that T does not have.
func Decode[T any](data []byte) (T, error) {
	var v T
	err := DecodeInto(data, &v)
	return v, err
}

// DecodeInto is Decode for a value that the caller has already made.
func DecodeInto[T any](data []byte, v *T) error { return json.Unmarshal(data, v, verbatim) }

// String returns text as a JSON string.
func String(text string) Value { return appendString(nil, text) }

func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the only error reports invalid UTF-8, which it replaces
	return dst
}

// Text returns the text of a JSON string, and whether value is one.
func Text(value Value) (string, bool) {
	if value.Kind() != '"' {
		return "", false
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), value) // as in appendString
	return string(text), true
}

// IsAbsent reports whether value is missing or null.
func IsAbsent(value Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// Compact returns valid JSON without its white space.
func Compact(value Value) Value { return Encode(value) }

// Indent returns valid JSON laid out for people.
func Indent(value Value) Value {
	value = value.Clone()
	_ = value.Indent(verbatim, jsontext.WithIndent("  ")) // invalid JSON stays as it is
	return value
}

// OneLine returns valid JSON without line breaks, for the transports that
// frame by line. It copies only a value that has any.
func OneLine(value Value) Value {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	return Compact(value)
}

// Prefix returns at most the first limit bytes of text, ending on a character boundary.
func Prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Depth returns how deeply the objects and arrays of data are nested.
func Depth(data []byte) int {
	depth, deepest, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Array joins values into a JSON array without looking at them.
func Array(values []Value) Value {
	out := Value{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

// Canonical returns valid JSON in one spelling, whatever the order of its
// members and the escapes in its strings. Numbers stay as they are written.
func Canonical(value Value) Value {
	value = value.Clone()
	// Invalid JSON stays as it is.
	_ = value.Format(verbatim, jsontext.PreserveRawStrings(false), jsontext.ReorderRawObjects(true))
	return value
}
