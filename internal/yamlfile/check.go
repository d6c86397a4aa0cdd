package yamlfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxProblems = 20

// A checker compares a document with the type that it is meant for.
type checker struct {
	done     map[visit]bool  // so that aliases cannot multiply the work
	known    map[string]bool // the words that come from the type, and not from the file
	problems []error
}

type visit struct {
	node *yaml.Node
	as   reflect.Type
}

func (c *checker) failf(node *yaml.Node, format string, args ...any) {
	if len(c.problems) >= maxProblems {
		return
	}
	discreet := slices.Clone(args)
	for i, arg := range args {
		if text, isText := arg.(string); isText && !c.known[text] {
			discreet[i] = leftOut
		}
	}
	place := fmt.Sprintf("line %d: ", node.Line)
	c.problems = append(c.problems, &Mistake{Text: place + fmt.Sprintf(format, args...), Discreet: place + fmt.Sprintf(format, discreet...)})
}

func (c *checker) check(node *yaml.Node, t reflect.Type, what string) {
	if t.Kind() == reflect.Pointer && isNull(node) {
		c.spellOut(node, t.Elem(), what)
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if c.done[visit{node, t}] || isNull(node) || len(c.problems) >= maxProblems {
		return
	}
	if node.Anchor != "" { // No other node can be reached twice.
		c.done[visit{node, t}] = true
	}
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
			if isNull(item) { // YAML would drop it
				c.failf(item, "%s has an empty entry; to mean ~ or null as text, put it in quotes", what)
			}
			c.check(item, t.Elem(), "each entry of "+what)
		}
	default:
		c.checkScalar(node, t, what)
	}
}

// spellOut takes an optional key with nothing after it for an empty list, mapping or text.
// YAML would take it for no key, so that deleting a role's last tag revoked nothing.
func (c *checker) spellOut(node *yaml.Node, t reflect.Type, what string) {
	switch t.Kind() {
	case reflect.Slice:
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: node.Line}
	case reflect.Map:
		*node = yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	case reflect.String:
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: node.Line}
	case reflect.Int, reflect.Bool:
		c.failf(node, "%s has no value", what)
	}
}

func (c *checker) checkMapping(node *yaml.Node, t reflect.Type, what string) {
	if strings.Contains(node.Value, ":\u00a0") {
		c.failf(node, "there is a no-break space after a colon; type a plain one")
		return
	} else if node.Kind != yaml.MappingNode {
		c.failf(node, "%s must hold keys and values, such as {key: value}", what)
		return
	}
	// The library also finds repeated keys, but reports every pair of them.
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case len(c.problems) >= maxProblems:
			return
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			c.check(value, reflect.SliceOf(t), what)
		case key.ShortTag() == "!!merge":
			c.check(value, t, what)
		case t.Kind() == reflect.Map:
			c.check(value, t.Elem(), key.Value)
		default:
			c.checkField(key, value, t)
		}
		if first, repeated := lines[key.Value]; repeated {
			c.failf(key, "mapping key %q already defined at line %d", key.Value, first)
		} else {
			lines[key.Value] = key.Line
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
			c.known[name] = true
			c.check(value, fieldType, name)
			return
		}
	}
	keys := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
	c.known[keys] = true
	c.failf(key, "unknown key %q; the keys here are %s", key.Value, keys)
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
	case node.Style&yaml.TaggedStyle != 0 && t.Kind() == reflect.String && node.Decode(new(string)) != nil:
		c.failf(node, "cannot decode %q as a %s", node.Value, node.Tag)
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
