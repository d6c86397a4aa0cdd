package tooldef

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
)

// A node is one value in a server's schema, read once so that a $ref can be followed to it.
type node struct {
	value    rawjson.Value
	name     string // in its parent
	parent   *node
	children []*node
	byName   map[string]*node
	resource *node    // the nearest schema with an $id, or the root
	id       *url.URL // of a resource
}

// A document is a schema as its server wrote it.
type document struct {
	root      *node
	resources map[string]*node
	anchors   map[anchor]*node
}

type anchor struct {
	resource *node
	name     string
}

func readDocument(schema rawjson.Value) *document {
	d := &document{root: &node{value: schema, name: "arguments"}, resources: map[string]*node{}, anchors: map[anchor]*node{}}
	d.root.resource = d.root
	d.root.id = &url.URL{Scheme: "tool", Path: "/"}
	d.read(d.root)
	return d
}

func (d *document) read(n *node) {
	var members rawjson.Object
	switch n.value.Kind() {
	case '{':
		members, _ = rawjson.ParseObject(n.value) // Read has checked it
		d.identify(n, members)
	case '[':
		for i, item := range itemsOf(n.value) {
			members = append(members, rawjson.Member{Name: strconv.Itoa(i), Value: item})
		}
	default:
		return
	}
	n.byName = make(map[string]*node, len(members))
	for _, member := range members {
		child := &node{value: member.Value, name: member.Name, parent: n, resource: n.resource}
		n.children = append(n.children, child)
		n.byName[child.name] = child
		d.read(child)
	}
}

// maxID keeps a long $id from being copied into each of the many that are relative to it.
const maxID = 1024

// identify notes the names by which a $ref can reach a schema.
func (d *document) identify(n *node, schema rawjson.Object) {
	address, fragment, _ := strings.Cut(cmp.Or(schema.Text("$id"), schema.Text("id")), "#")
	if address != "" {
		id, err := n.resource.id.Parse(address)
		if err == nil && len(id.String()) <= maxID {
			n.resource = n
			n.id = id
			d.resources[id.String()] = n
		}
	}
	for _, name := range []string{fragment, schema.Text("$anchor"), schema.Text("$dynamicAnchor")} {
		if name != "" {
			d.anchors[anchor{n.resource, name}] = n
		}
	}
}

// target returns what a reference leads to within the document, or nil.
func (d *document) target(reference *node) *node {
	address, fragment, _ := strings.Cut(reference.text(), "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	if address == "" {
		// Some generators give each part an $id and still point from the root.
		return cmp.Or(d.within(reference.resource, fragment), d.within(d.root, fragment))
	}
	id, err := reference.resource.id.Parse(address)
	if err != nil {
		return nil
	}
	return d.within(d.resources[id.String()], fragment)
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (d *document) within(resource *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return d.anchors[anchor{resource, fragment}]
	}
	at := resource
	for _, step := range strings.Split(fragment, "/")[1:] {
		at = at.child(pointerEscapes.Replace(step))
	}
	return at
}

func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.byName[name]
}

// kind is that of null for a member that is absent.
func (n *node) kind() byte {
	if n == nil {
		return 'n'
	}
	return byte(n.value.Kind())
}

func (n *node) text() string {
	if n == nil {
		return ""
	}
	text, _ := rawjson.Text(n.value)
	return text
}

// flaw says what is wrong with a node, and where it is.
func (n *node) flaw(problem string) error {
	if n.parent == nil {
		return fmt.Errorf("its inputSchema %s", problem)
	}
	path := n.name
	for above := n.parent; above.parent != nil; above = above.parent {
		path = above.name + "/" + path
	}
	return fmt.Errorf("in its inputSchema, %.120q %s", path, problem)
}

// itemsOf returns nothing for a value that is not a list.
func itemsOf(list rawjson.Value) []rawjson.Value {
	items, _ := rawjson.Decode[[]rawjson.Value](list)
	return items
}

// namesOf returns the texts in a list of a repaired schema.
func namesOf(list rawjson.Value) []string {
	names, _ := rawjson.Decode[[]string](list) // absent means none
	return names
}

func typesOf(schema rawjson.Object) []string {
	if name := schema.Text("type"); name != "" {
		return []string{name}
	}
	return namesOf(schema.Get("type"))
}

// distinct keeps the first of each text, in order.
func distinct(texts []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text] = true
			kept = append(kept, text)
		}
	}
	return kept
}
