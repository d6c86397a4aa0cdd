package tooldef

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
)

// keyword adds to a draft what one keyword of the server's schema means in 2020-12.
func (r *repair) keyword(d *draft, n *node) {
	if n.kind() == 'n' && n.name != "const" && n.name != "default" {
		return // written for "absent"
	}
	if r.ignoresBeside && d.source.parent != nil && d.source.child("$ref").kind() == '"' && !slices.Contains(keptBesideRef, n.name) {
		return
	}
	switch n.name {
	case "$ref", "$dynamicRef", "$recursiveRef":
		d.set("$ref", r.reference(n))
	case "$schema":
		if d.source.parent == nil && !r.rootIsDone && n.text() == acceptedDialect {
			d.set(n.name, n.value)
		}
	case "$defs":
		if d.source.parent == nil && !r.rootIsDone {
			d.set(n.name, anything) // It holds the place of those that are used.
		}
	case "$anchor":
		r.anchor(d, n)
	case "$id", "id", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "definitions", "components":
		// These serve references, which all lead to $defs.
	case "nullable", "additionalItems":
		// These are read with the keywords that they change.
	case HeaderHint, "discriminator", "xml", "externalDocs":
		// These say how a value travels from the connector onward.
	case "type":
		r.types(d, n)
	case "properties", "dependentSchemas":
		d.set(n.name, r.schemasByName(n).JSON())
	case "patternProperties":
		r.patternProperties(d, n)
	case "dependencies", "dependentRequired":
		r.dependencies(d, n)
	case "required":
		if n.kind() != 't' && n.kind() != 'f' {
			d.set(n.name, r.names(n))
		}
	case "items":
		r.items(d, n)
	case "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains", "contentSchema",
		"not", "if", "then", "else":
		d.set(n.name, r.schema(n))
	case "allOf", "prefixItems":
		if !isEmptyList(n) {
			d.set(n.name, r.schemas(n))
		}
	case "anyOf", "oneOf":
		d.set(n.name, r.schemas(n))
	case "enum":
		r.enum(d, n)
	case "const", "default":
		d.set(n.name, n.value)
	case "examples", "example":
		d.examples(n)
	case "pattern":
		d.set(n.name, n.value)
		if n.kind() != '"' || !acceptedPattern(n.text()) {
			r.widen(d, n.name)
		}
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		r.bound(d, n)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		r.count(d, n)
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		d.setIf(n, n.kind() == 't' || n.kind() == 'f')
	case "title", "description", "$comment", "format", "contentEncoding", "contentMediaType":
		d.setIf(n, n.kind() == '"')
	default:
		// Strict validators refuse a keyword that they do not know, but x- is the custom for an extension.
		d.setIf(n, strings.HasPrefix(n.name, "x-"))
	}
}

var keptBesideRef = []string{"$ref", "title", "description", "default", "examples", "example", "deprecated"}

// setIf keeps a keyword as it is, or else only tells of it. It is for those that no other keyword sets.
func (d *draft) setIf(n *node, valid bool) {
	member := rawjson.Member{Name: n.name, Value: n.value}
	if valid {
		d.Object = append(d.Object, member)
	} else {
		d.moved = append(d.moved, member)
	}
}

func (r *repair) widen(d *draft, keyword string) {
	d.move(keyword)
	r.widened++
}

var validAnchor = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// anchor keeps an $anchor only on a member of $defs, since any other schema may be listed twice.
func (r *repair) anchor(d *draft, n *node) {
	isDef := d.source.parent != nil && d.source.parent == r.root.child("$defs")
	if isDef && validAnchor.MatchString(n.text()) && !r.anchored[n.text()] {
		r.anchored[n.text()] = true
		d.set(n.name, n.value)
	}
}

// jsonTypes also has the names that generators take from their own language.
var jsonTypes = map[string]string{
	"string": "string", "str": "string",
	"integer": "integer", "int": "integer", "int32": "integer", "int64": "integer", "long": "integer",
	"number": "number", "float": "number", "double": "number",
	"boolean": "boolean", "bool": "boolean",
	"array": "array", "list": "array",
	"object": "object", "dict": "object", "map": "object",
	"null": "null", "none": "null",
}

func (r *repair) types(d *draft, n *node) {
	written := []*node{n}
	if n.kind() == '[' {
		written = n.children
	}
	var types []string
	for _, one := range written {
		name := strings.ToLower(strings.Trim(string(one.value), `"`))
		if name == "any" || name == "" {
			return
		}
		if jsonTypes[name] == "" {
			r.fail(n.flaw("is " + strconv.Quote(rawjson.Prefix(name, 40)) + ", which is not a JSON type"))
			return
		}
		types = append(types, jsonTypes[name])
	}
	switch {
	case n.kind() != '[':
		d.set(n.name, rawjson.String(types[0]))
	case len(types) > 0:
		d.set(n.name, rawjson.Encode(distinct(types)))
	}
}

func (r *repair) members(n *node) []*node {
	if n.kind() != '{' && !isEmptyList(n) {
		r.fail(n.flaw("is not an object"))
		return nil
	}
	return n.children
}

func (r *repair) schemasByName(n *node) rawjson.Object {
	var schemas rawjson.Object
	for _, member := range r.members(n) {
		schemas = append(schemas, rawjson.Member{Name: member.name, Value: r.schema(member)})
	}
	return schemas
}

func (r *repair) schemas(n *node) rawjson.Value {
	if n.kind() != '[' || len(n.children) == 0 {
		r.fail(n.flaw("is not a list of one or more schemas"))
	}
	var schemas []rawjson.Value
	for _, item := range n.children {
		schemas = append(schemas, r.schema(item))
	}
	return rawjson.Array(schemas)
}

// names also reads one name without its list, and the empty list of Lua, which is {}.
func (r *repair) names(n *node) rawjson.Value {
	if n.kind() == '"' {
		return rawjson.Encode([]string{n.text()})
	}
	valid := n.kind() == '[' || n.kind() == '{' && len(n.children) == 0
	var names []string
	for _, item := range n.children {
		valid = valid && item.kind() == '"'
		names = append(names, item.text())
	}
	if !valid {
		r.fail(n.flaw("is not a list of names"))
	}
	return rawjson.Encode(distinct(names))
}

func (r *repair) patternProperties(d *draft, n *node) {
	schemas := r.schemasByName(n)
	d.set(n.name, schemas.JSON())
	if slices.ContainsFunc(schemas, func(m rawjson.Member) bool { return !acceptedPattern(m.Name) }) {
		r.widen(d, n.name)
	}
}

// dependencies splits the keyword of the older drafts into the two that replace it.
func (r *repair) dependencies(d *draft, n *node) {
	var required, schemas rawjson.Object
	for _, member := range r.members(n) {
		if member.kind() == '[' || member.kind() == '"' {
			required = append(required, rawjson.Member{Name: member.name, Value: r.names(member)})
		} else {
			schemas = append(schemas, rawjson.Member{Name: member.name, Value: r.schema(member)})
		}
	}
	if len(required) > 0 {
		d.set("dependentRequired", required.JSON())
	}
	if len(schemas) > 0 {
		d.set("dependentSchemas", schemas.JSON())
	}
}

// items reads a list as the tuple of the older drafts, after which additionalItems is the schema of the rest.
func (r *repair) items(d *draft, n *node) {
	if n.kind() != '[' {
		d.set("items", r.schema(n))
		return
	}
	if len(n.children) > 0 {
		d.set("prefixItems", r.schemas(n))
	}
	if rest := d.source.child("additionalItems"); rest.kind() != 'n' {
		d.set("items", r.schema(rest))
	}
}

func (r *repair) enum(d *draft, n *node) {
	if n.kind() != '[' {
		r.fail(n.flaw("is not a list"))
	}
	d.set(n.name, n.value)
	if len(n.children) == 0 { // such as the projects of an account that has none
		r.widen(d, n.name)
	}
}

func (d *draft) examples(n *node) {
	examples := []rawjson.Value{n.value}
	if n.name == "examples" && n.kind() == '[' {
		examples = itemsOf(n.value)
	}
	d.set("examples", rawjson.Array(append(itemsOf(d.Get("examples")), examples...)))
}

// number also reads one that was written as text.
func (r *repair) number(n *node) (rawjson.Value, float64) {
	written := n.value
	if n.kind() == '"' {
		written = rawjson.Value(strings.TrimSpace(n.text()))
	}
	number, err := strconv.ParseFloat(string(written), 64)
	if err != nil || !written.IsValid() {
		r.fail(n.flaw("is not a number that every program can read"))
		return rawjson.Value(`1`), 1
	}
	return written, number
}

// exclusiveOf names the keyword that is, in draft 4 and OpenAPI 3.0, a flag on the bound.
var exclusiveOf = map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}

func (r *repair) bound(d *draft, n *node) {
	if strings.HasPrefix(n.name, "exclusive") && (n.kind() == 't' || n.kind() == 'f') {
		return
	}
	written, number := r.number(n)
	if n.name == "multipleOf" && number <= 0 {
		r.fail(n.flaw("is not above zero"))
	}
	name := n.name
	if exclusive := exclusiveOf[name]; exclusive != "" && d.source.child(exclusive).kind() == 't' {
		name = exclusive
	}
	d.set(name, written)
}

func (r *repair) count(d *draft, n *node) {
	written, number := r.number(n)
	if number < 0 || number != math.Trunc(number) {
		r.fail(n.flaw("is not a whole number of zero or more"))
	}
	d.set(n.name, written)
}
