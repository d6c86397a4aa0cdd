package expr

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"

	"sitehub/internal/rawjson"
)

const (
	// maxValueBytes is no less than an answer, and stops a list that holds one a thousand times.
	maxValueBytes = 16 << 20
	maxJSONDepth  = 200
)

// Value is what an expression came to.
type Value struct{ val ref.Val }

// Number returns the value exactly, or nil if it is not a number. The caller must not change it.
func (v Value) Number() *big.Rat { return exactOf(v.val) }

// Kind says what the value is, for a message: "text", "a number", "a list" and so on.
func (v Value) Kind() string { return describe(v.val) }

// Compare orders two values of one kind: numbers, texts, versions, times, durations, or true and false.
func (v Value) Compare(other Value) (int, error) { return compare(v.val, other.val) }

// HasOrder reports whether Compare takes the value.
func (v Value) HasOrder() bool {
	_, err := compare(v.val, v.val)
	return err == nil
}

// IsNumeral reports whether the value is text that looks like a number or a version.
func (v Value) IsNumeral() bool {
	text, isText := v.val.(types.String)
	return isText && (numberLike.MatchString(string(text)) || decimalText.MatchString(string(text)))
}

// JSON writes the value so that equal values have equal text. A version, time or duration is a string.
func (v Value) JSON() (rawjson.Value, error) { return appendJSON(nil, v.val) }

func appendJSON(out rawjson.Value, value ref.Val) (rawjson.Value, error) {
	if len(out) > maxValueBytes {
		return nil, fmt.Errorf("%w: its value is larger than %d MiB", ErrLimit, maxValueBytes>>20)
	}
	if exact := exactOf(value); exact != nil {
		return append(out, NumberJSON(exact)...), nil
	}
	switch v := value.(type) {
	case *types.Err:
		return nil, v
	case types.Null:
		return append(out, "null"...), nil
	case types.Bool:
		return strconv.AppendBool(out, bool(v)), nil
	case *types.Optional:
		if !v.HasValue() {
			return nil, errors.New("there is no such value")
		}
		return appendJSON(out, v.GetValue())
	case traits.Mapper:
		return appendObject(out, v)
	case traits.Lister:
		return appendArray(out, v)
	}
	text, isText := value.ConvertToType(types.StringType).(types.String)
	if !isText {
		return nil, fmt.Errorf("%s cannot be written as JSON", describe(value))
	}
	return append(out, rawjson.String(string(text))...), nil
}

func appendArray(out rawjson.Value, list traits.Lister) (_ rawjson.Value, err error) {
	out = append(out, '[')
	for i, item := range items(list) {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = appendJSON(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func appendObject(out rawjson.Value, object traits.Mapper) (_ rawjson.Value, err error) {
	members := map[string]ref.Val{}
	for _, key := range items(object) {
		name, _ := key.ConvertToType(types.StringType).(types.String) // every type of key has a text
		members[string(name)] = object.Get(key)
	}
	out = append(out, '{')
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, rawjson.String(name)...)
		out = append(out, ':')
		if out, err = appendJSON(out, members[name]); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// items returns a list's items, or an object's keys.
func items(collection traits.Iterable) []ref.Val {
	var all []ref.Val
	for next := collection.Iterator(); next.HasNext() == types.True; {
		all = append(all, next.Next())
	}
	return all
}

// fromJSON keeps numbers exact, which encoding/json would not. JSON that
// repeats a name is an error, because readers disagree on which one counts.
func fromJSON(data rawjson.Value) ref.Val {
	decoder := rawjson.NewDecoder(data)
	defer decoder.Release()
	value, err := decode(&decoder.Decoder)
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}

func decode(decoder *jsontext.Decoder) (ref.Val, error) {
	if decoder.StackDepth() > maxJSONDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep", maxJSONDepth)
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return decodeObject(decoder)
	case '[':
		return decodeArray(decoder)
	case '"':
		return types.String(token.String()), nil
	case '0':
		return parseNumber(token.String()), nil
	case 'n':
		return types.NullValue, nil
	}
	return types.Bool(token.Bool()), nil
}

func decodeObject(decoder *jsontext.Decoder) (ref.Val, error) {
	members := map[ref.Val]ref.Val{}
	for decoder.PeekKind() != '}' {
		name, err := decode(decoder)
		if err != nil {
			return nil, err
		}
		if members[name] != nil {
			return nil, fmt.Errorf("the JSON has the member %.64q twice", name)
		}
		if members[name], err = decode(decoder); err != nil {
			return nil, err
		}
	}
	_, err := decoder.ReadToken()
	return types.NewRefValMap(types.DefaultTypeAdapter, members), err
}

func decodeArray(decoder *jsontext.Decoder) (ref.Val, error) {
	var list []ref.Val
	for decoder.PeekKind() != ']' {
		item, err := decode(decoder)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := decoder.ReadToken()
	return types.NewRefValList(types.DefaultTypeAdapter, list), err
}

func describe(value ref.Val) string { return describeType(value.Type().TypeName()) }

// describeType puts the name of one of CEL's types in plain words.
func describeType(name string) string {
	switch name {
	case "string":
		return "text"
	case "int", "uint", "double":
		return "a number"
	case "bool":
		return "true or false"
	case "map":
		return "an object"
	case "null_type":
		return "null"
	case "google.protobuf.Timestamp", "timestamp":
		return "a time"
	case "google.protobuf.Duration", "duration":
		return "a duration"
	}
	return "a " + name
}
