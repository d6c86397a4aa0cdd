package tooldef

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
)

var (
	anything = rawjson.Value(`{}`)
	nothing  = rawjson.Value(`{"not":{}}`)

	errTooIntricate = errors.New("its inputSchema grows too large when its references are followed")
)

const defsPrefix = "#/$defs/"

// A repair rewrites a schema of any dialect as JSON Schema 2020-12. The result accepts whatever the server's does.
// A constraint that assistants would reject moves into the description, and the server still applies it.
type repair struct {
	*document
	flaw  error // the first that was found
	work  int   // the bytes left to read, since references can multiply a small schema
	depth int   // of the schemas being flattened

	// Whatever a $ref leads to becomes a member of $defs, so no reference depends on the root, which the hub rewrites.
	targets    []*node
	defNames   map[*node]string
	defs       map[string]rawjson.Value
	anchored   map[string]bool
	rootIsDone bool // a $ref may have it repaired again, as a member of $defs

	// widened counts the constraints that were moved. Under not, if and oneOf, a wider schema would narrow the whole.
	widened       int
	defsAreWider  bool
	ignoresBeside bool // the dialect ignores what stands beside a $ref
}

// repairSchema returns the repaired root, and the repair that holds what it refers to.
func repairSchema(schema rawjson.Value) (rawjson.Value, *repair) {
	source := readDocument(schema)
	r := &repair{document: source}
	root := r.run()
	if r.widened > 0 && len(r.targets) > 0 {
		r = &repair{document: source, defsAreWider: true}
		root = r.run()
	}
	return root, r
}

func (r *repair) run() rawjson.Value {
	r.work = maxDepth * len(r.root.value)
	r.defNames = map[*node]string{}
	r.defs = map[string]rawjson.Value{}
	r.anchored = map[string]bool{}
	r.ignoresBeside = strings.Contains(r.root.child("$schema").text(), "/draft-0")

	root := r.schema(r.root)
	r.rootIsDone = true
	for i := 0; i < len(r.targets); i++ { // the list grows as it is worked through
		target := r.targets[i]
		r.defs[r.defNames[target]] = r.schema(target)
	}
	finished := map[*node]bool{}
	for _, target := range r.targets {
		r.refuseLoop(target, finished)
	}
	return root
}

func (r *repair) fail(flaw error) { r.flaw = cmp.Or(r.flaw, flaw) }

// spend reports whether the work may go on.
func (r *repair) spend(value rawjson.Value) bool {
	r.work -= len(value)
	if r.work < 0 {
		r.fail(errTooIntricate)
	}
	return r.flaw == nil
}

// A draft is one schema while it is being repaired.
type draft struct {
	rawjson.Object
	source *node
	moved  rawjson.Object // to the description
}

func (d *draft) set(name string, value rawjson.Value) { d.Object = d.With(name, value) }

// move takes keywords out of the schema, to tell of them in its description.
func (d *draft) move(names ...string) {
	for _, name := range names {
		if value := d.Get(name); value != nil {
			d.moved = append(d.moved, rawjson.Member{Name: name, Value: value})
		}
	}
	d.Object = d.Without(names...)
}

func (r *repair) schema(n *node) rawjson.Value {
	switch {
	case !r.spend(n.value):
		return anything
	case n.kind() == 't' || n.kind() == 'f':
		return n.value
	case isEmptyList(n):
		return anything
	case n.kind() != '{':
		r.fail(n.flaw("is not a schema"))
		return anything
	}

	d := &draft{source: n}
	before := r.widened
	var wider []string
	for _, keyword := range n.children {
		widened := r.widened
		r.keyword(d, keyword)
		if r.widened > widened {
			wider = append(wider, keyword.name)
		}
	}
	d.requireFlagged()
	d.dropIneffective()
	if r.widened > before {
		d.allowForWider(wider)
	}
	d.Object = withItems(d.Object)
	if n != r.root || r.rootIsDone { // The arguments themselves are never null.
		d.allowNull()
	}
	if len(d.moved) > 0 {
		d.set("description", rawjson.String(strings.TrimSpace(d.Text("description")+" "+alsoApplies(d.moved))))
	}
	return d.JSON()
}

// isEmptyList finds the empty object of PHP and Lua, whose encoders cannot tell the two apart.
func isEmptyList(n *node) bool { return n.kind() == '[' && len(n.children) == 0 }

func alsoApplies(keywords rawjson.Object) string {
	return "The server's schema also has " + string(keywords.JSON()) + "."
}

// requireFlagged follows draft 3 and Swagger, where a property says `required: true` of itself.
func (d *draft) requireFlagged() {
	properties := d.source.child("properties")
	if properties == nil {
		return
	}
	required := namesOf(d.Get("required"))
	for _, property := range properties.children {
		if property.child("required").kind() == 't' {
			required = append(required, property.name)
		}
	}
	if len(required) > 0 {
		d.set("required", rawjson.Encode(distinct(required)))
	}
}

// dropIneffective drops what means nothing on its own, since strict validators refuse it.
func (d *draft) dropIneffective() {
	if d.Get("if") == nil || d.Get("then") == nil && d.Get("else") == nil {
		d.Object = d.Without("if", "then", "else")
	}
	if d.Get("contains") == nil {
		d.Object = d.Without("minContains", "maxContains")
	}
}

// allowForWider gives up each constraint that would refuse more because the named keywords accept more.
func (d *draft) allowForWider(keywords []string) {
	for _, keyword := range keywords {
		switch keyword {
		case "not":
			d.move("not")
		case "if":
			d.move("if", "then", "else")
		case "contains":
			d.move("maxContains")
		case "patternProperties":
			d.move("additionalProperties")
		case "oneOf":
			if d.Get("anyOf") == nil {
				d.Object = d.Renamed("oneOf", "anyOf")
			}
			d.move("oneOf")
		}
	}
	d.move("unevaluatedProperties", "unevaluatedItems")
}

// allowNull follows OpenAPI 3.0's nullable.
func (d *draft) allowNull() {
	if d.source.child("nullable").kind() != 't' {
		return
	}
	if len(d.Without("$ref", "allOf", "anyOf", "oneOf", "not", "if", "const", "enum")) < len(d.Object) {
		words := only(d.Object, "title", "description", "default")
		rest := d.Without("title", "description", "default").JSON()
		d.Object = words.With("anyOf", rawjson.Array([]rawjson.Value{rest, rawjson.Value(`{"type":"null"}`)}))
	} else if types := typesOf(d.Object); len(types) > 0 {
		d.set("type", rawjson.Encode(distinct(append(types, "null"))))
	}
}

func only(object rawjson.Object, names ...string) rawjson.Object {
	return slices.DeleteFunc(slices.Clone(object), func(m rawjson.Member) bool { return !slices.Contains(names, m.Name) })
}

var notInDefName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// reference returns the $ref that leads to the same schema in $defs.
func (r *repair) reference(n *node) rawjson.Value {
	target := r.target(n)
	if target == nil || n.kind() != '"' {
		r.fail(n.flaw("refers to " + strconv.Quote(rawjson.Prefix(n.text(), 80)) + ", which the schema does not hold"))
		return anything
	}
	if r.defsAreWider {
		r.widened++
	}
	if r.defNames[target] == "" {
		name := cmp.Or(notInDefName.ReplaceAllString(rawjson.Prefix(target.name, 128), "_"), "_")
		for r.defs[name] != nil {
			name += "_" + strconv.Itoa(len(r.targets))
		}
		r.defs[name] = anything
		r.defNames[target] = name
		r.targets = append(r.targets, target)
	}
	return rawjson.String(defsPrefix + r.defNames[target])
}

// refuseLoop finds a schema that applies itself to the same value, on which a validator would never end.
// One that refers to itself for a member or an item, as a tree does, is fine.
func (r *repair) refuseLoop(n *node, finished map[*node]bool) {
	if n == nil || r.flaw != nil {
		return
	}
	if done, seen := finished[n]; seen {
		if !done {
			r.fail(n.flaw("is defined only by a reference to itself"))
		}
		return
	}
	finished[n] = false
	for _, keyword := range n.children {
		switch keyword.name {
		case "$ref", "$dynamicRef", "$recursiveRef":
			if keyword.kind() == '"' {
				r.refuseLoop(r.target(keyword), finished)
			}
		case "not", "if", "then", "else":
			r.refuseLoop(keyword, finished)
		case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies":
			for _, branch := range keyword.children {
				r.refuseLoop(branch, finished)
			}
		}
	}
	finished[n] = true
}

var defReference = regexp.MustCompile(`"#/\$defs/([A-Za-z0-9_.-]+)`)

// defsUsedBy returns the members of $defs that a text refers to, directly or not. Some servers repeat all of theirs in each tool.
func (r *repair) defsUsedBy(text []byte) rawjson.Object {
	var used rawjson.Object
	seen := map[string]bool{}
	collect := func(text []byte) {
		for _, match := range defReference.FindAllSubmatch(text, -1) {
			name := string(match[1])
			if r.defs[name] != nil && !seen[name] {
				seen[name] = true
				used = append(used, rawjson.Member{Name: name, Value: r.defs[name]})
			}
		}
	}
	collect(text)
	for i := 0; i < len(used); i++ { // the list grows as it is worked through
		collect(used[i].Value)
	}
	return used
}
