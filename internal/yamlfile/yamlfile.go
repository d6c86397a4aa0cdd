// Package yamlfile reads the YAML files that people write, and reports a
// mistake by its line and key rather than by a Go type.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode reads one YAML document into v, whose fields carry yaml tags.
// What the document omits keeps the value that it has in v.
func Decode[T any](data []byte, v *T) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return plain(err)
	}
	switch err := decoder.Decode(&next); {
	case errors.Is(err, io.EOF):
	case err != nil:
		return plain(err)
	case !isNull(next.Content[0]):
		return fmt.Errorf("line %d: a second document starts here; the file must hold one", next.Line)
	}
	c := checker{done: map[visit]bool{}}
	c.check(document.Content[0], reflect.TypeFor[T](), "the file")
	if len(c.problems) > 0 {
		return errors.Join(c.problems...)
	}
	return plain(document.Decode(v))
}

// Encode writes v as YAML.
func Encode[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  "))
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

const maxProblems = 20

// A checker compares a document with the type that it is meant for.
type checker struct {
	done     map[visit]bool // so that aliases cannot multiply the work
	problems []error
}

type visit struct {
	node *yaml.Node
	as   reflect.Type
}

func (c *checker) failf(node *yaml.Node, format string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...)))
	}
}

func (c *checker) check(node *yaml.Node, t reflect.Type, what string) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if c.done[visit{node, t}] || isNull(node) {
		return
	}
	c.done[visit{node, t}] = true
	switch t.Kind() {
	case reflect.Pointer:
		c.check(node, t.Elem(), what)
	case reflect.Struct, reflect.Map:
		c.checkMapping(node, t, what)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			c.failf(node, "%s must be a list, such as [one, two]", what)
			return
		}
		for _, item := range node.Content {
			c.check(item, t.Elem(), "each entry of "+what)
		}
	default:
		c.checkScalar(node, t, what)
	}
}

func (c *checker) checkMapping(node *yaml.Node, t reflect.Type, what string) {
	if node.Kind != yaml.MappingNode {
		c.failf(node, "%s must hold keys and values, such as {key: value}", what)
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			c.check(value, reflect.SliceOf(t), what)
		case key.ShortTag() == "!!merge":
			c.check(value, t, what)
		case t.Kind() == reflect.Map:
			c.check(value, t.Elem(), key.Value)
		default:
			c.checkField(key, value, t)
		}
	}
}

func (c *checker) checkField(key, value *yaml.Node, t reflect.Type) {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	for name, fieldType := range fields {
		if strings.EqualFold(name, strings.TrimSpace(key.Value)) {
			key.Value = name
			c.check(value, fieldType, name)
			return
		}
	}
	c.failf(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
}

// checkScalar reads numbers and switches by their text, quoted or not: YAML by
// itself would round 1.5 down and take 010 for eight.
func (c *checker) checkScalar(node *yaml.Node, t reflect.Type, what string) {
	text := strings.ToLower(strings.TrimSpace(node.Value))
	switch {
	case node.Kind != yaml.ScalarNode:
		c.failf(node, "%s must be a single value", what)
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		c.failf(node, "put %s in quotes; YAML gives a leading ! another meaning", node.Tag)
	case t.Kind() == reflect.Int:
		number, err := strconv.Atoi(text)
		if err != nil {
			c.failf(node, "%s must be a whole number, not %q", what, node.Value)
		}
		node.Value, node.Tag, node.Style = strconv.Itoa(number), "!!int", 0
	case t.Kind() == reflect.Bool:
		on := slices.Contains([]string{"true", "yes", "on"}, text)
		if !on && !slices.Contains([]string{"false", "no", "off"}, text) {
			c.failf(node, "%s must be true or false, not %q", what, node.Value)
		}
		node.Value, node.Tag, node.Style = strconv.FormatBool(on), "!!bool", 0
	}
}
