// Package rawjson edits JSON without decoding it, so that large integers,
// number spellings, member order and unknown members reach the other side
// as they were written.
package rawjson

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is one JSON value, as written.
type Value = jsontext.Value

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value Value
}

// Object is a JSON object with its members in order. Its methods leave the
// receiver unchanged, so goroutines may share one.
type Object []Member

// ParseObject splits data into members, which point into data. A repeated
// name is an error, because two readers could disagree on which one counts.
func ParseObject(data []byte) (Object, error) {
	decoder := NewDecoder(data)
	defer decoder.Release()

	open, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if open.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	object := make(Object, 0, 4)
	seen := map[string]bool{}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		if seen[name] {
			return nil, fmt.Errorf("the member %.100q appears twice", name)
		}
		seen[name] = true
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(decoder.InputOffset())
		object = append(object, Member{name, data[end-len(value) : end : end]})
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more text after the JSON object")
	}
	return object, nil
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}

// Get returns the value of a member, or nil.
func (o Object) Get(name string) Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string {
	text, _ := Text(o.Get(name))
	return text
}

// IsTrue reports whether a member is the literal true.
func (o Object) IsTrue(name string) bool { return o.Get(name).Kind() == 't' }

// Object returns a member that is an object, or nil.
func (o Object) Object(name string) Object {
	value := o.Get(name)
	if value.Kind() != '{' {
		return nil
	}
	inner, _ := ParseObject(value)
	return inner
}

// With sets a member in its place, or at the end if it is new.
func (o Object) With(name string, value Value) Object {
	i := o.index(name)
	if i < 0 {
		return append(slices.Clip(o), Member{name, value})
	}
	o = slices.Clone(o)
	o[i].Value = value
	return o
}

// Without drops the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// Renamed gives a member another name, replacing any member that had it.
func (o Object) Renamed(from, to string) Object {
	if o.index(from) < 0 {
		return o
	}
	o = o.Without(to)
	o[o.index(from)].Name = to
	return o
}

// JSON joins the members again.
func (o Object) JSON() Value {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + 4
	}
	out := append(make(Value, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, m.Name), ':')
		out = append(out, m.Value...)
	}
	return append(out, '}')
}
