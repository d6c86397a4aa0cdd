package tooldef

import (
	"bytes"
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

// A shape is a repaired schema as one plain object. It accepts whatever that schema does, and may accept more.
type shape struct {
	arguments []argument
	required  []string
	patterns  rawjson.Object // patternProperties
	others    rawjson.Value  // the schema of an argument that is not named, if it has one
	notObject bool           // no object fits it

	// What a plain object cannot say.
	choices   []choice
	rest      []rawjson.Object
	mentioned []string // the names of arguments in those
}

type argument struct {
	name   string
	schema rawjson.Value
	// advisory marks the schema that some branches of a choice give, while another lets the argument be anything.
	advisory bool
}

// A choice is a oneOf or an anyOf.
type choice struct {
	exclusive bool
	branches  []shape
}

// Bounds on flattening, in which references could take a small schema through endless branches.
const (
	maxFlattenDepth = 24
	maxFlattenReads = 16 // times the size of the schema
)

var conditionals = []string{"if", "then", "else", "dependentSchemas"}

// object returns the members of a repaired schema. For false it reports that nothing fits.
func (r *repair) object(schema rawjson.Value) (members rawjson.Object, fits bool) {
	if !r.spend(schema) {
		return nil, false
	}
	members, _ = rawjson.ParseObject(schema) // true has none
	return members, schema.Kind() != 'f'
}

func (r *repair) flatten(schema rawjson.Value) shape {
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxFlattenDepth {
		r.fail(errTooIntricate)
	}
	members, fits := r.object(schema)
	if !fits {
		return shape{notObject: true}
	}
	return r.flattenMembers(members)
}

func (r *repair) flattenMembers(schema rawjson.Object) shape {
	types := typesOf(schema)
	s := shape{
		required:  namesOf(schema.Get("required")),
		patterns:  schema.Object("patternProperties"),
		others:    schema.Get("additionalProperties"),
		notObject: len(types) > 0 && !slices.Contains(types, "object"),
	}
	for _, property := range schema.Object("properties") {
		s.arguments = append(s.arguments, argument{name: property.Name, schema: property.Value})
	}

	parts := []shape{s}
	if target := r.referredTo(schema); target != nil {
		parts = append(parts, r.flatten(target))
	}
	for _, part := range itemsOf(schema.Get("allOf")) {
		parts = append(parts, r.flatten(part))
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if schema.Get(keyword) != nil {
			parts = append(parts, r.either(itemsOf(schema.Get(keyword)), keyword == "oneOf"))
		}
	}
	rest := only(schema, slices.Concat(refusedAtRoot, conditionals, []string{"dependentRequired"})...).Without("oneOf", "anyOf", "allOf", "$ref")
	if len(rest) > 0 {
		parts = append(parts, shape{rest: []rawjson.Object{rest}, mentioned: r.conditionsOf(rest).names()})
	}

	s = allOf(parts)
	if unevaluated := only(schema, "unevaluatedProperties"); len(unevaluated) > 0 && s.others == nil {
		if s.isPlain() {
			s.others = unevaluated[0].Value
		} else {
			s.rest = append(s.rest, unevaluated)
		}
	}
	return s
}

func (r *repair) referredTo(schema rawjson.Object) rawjson.Value {
	return r.defs[strings.TrimPrefix(schema.Text("$ref"), defsPrefix)]
}

// conditionsOf gathers the schemas that a schema's conditions apply to the arguments as a whole, to see what they look at.
func (r *repair) conditionsOf(schema rawjson.Object) shape {
	var parts []shape
	for _, condition := range only(schema, "not", "if", "then", "else") {
		parts = append(parts, r.flatten(condition.Value))
	}
	for _, dependent := range schema.Object("dependentSchemas") {
		parts = append(parts, shape{mentioned: []string{dependent.Name}}, r.flatten(dependent.Value))
	}
	for _, dependent := range schema.Object("dependentRequired") {
		parts = append(parts, shape{mentioned: append(namesOf(dependent.Value), dependent.Name)})
	}
	return allOf(parts)
}

func (s shape) isPlain() bool { return len(s.choices) == 0 && len(s.rest) == 0 }

func (s shape) isClosed() bool { return s.others.Kind() == 'f' && len(s.patterns) == 0 }

// names returns every argument that the schema speaks of.
func (s shape) names() []string {
	var names []string
	for _, a := range s.arguments {
		names = append(names, a.name)
	}
	return distinct(slices.Concat(names, s.required, s.mentioned))
}

func allOf(parts []shape) shape {
	var whole shape
	for _, part := range parts {
		whole.required = append(whole.required, part.required...)
		whole.choices = append(whole.choices, part.choices...)
		whole.rest = append(whole.rest, part.rest...)
		whole.mentioned = append(whole.mentioned, part.mentioned...)
		whole.notObject = whole.notObject || part.notObject
		if whole.others == nil && (part.others != nil || len(whole.patterns) == 0) {
			whole.others = part.others
			whole.patterns = part.patterns
		}
		if len(part.patterns) > 0 && !slices.EqualFunc(part.patterns, whole.patterns, sameMember) {
			whole.rest = append(whole.rest, rawjson.Object{{Name: "patternProperties", Value: part.patterns.JSON()}})
		}
	}
	whole.required = distinct(whole.required)
	whole.mentioned = distinct(whole.mentioned)
	for _, versions := range byArgument(parts) {
		binding := slices.DeleteFunc(slices.Clone(versions), func(a argument) bool { return a.advisory })
		if len(binding) > 0 {
			whole.arguments = append(whole.arguments, combine("allOf", binding))
		} else {
			whole.arguments = append(whole.arguments, combine("anyOf", versions))
		}
	}
	return whole
}

func sameMember(a, b rawjson.Member) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }

// either has the arguments of every branch, and requires those that each of them does.
func (r *repair) either(schemas []rawjson.Value, exclusive bool) shape {
	var branches []shape
	for _, schema := range schemas {
		if branch := r.flatten(schema); !branch.notObject {
			branches = append(branches, branch)
		}
	}
	switch len(branches) {
	case 0:
		return shape{notObject: true}
	case 1:
		return branches[0]
	}

	whole := shape{choices: []choice{{exclusive, branches}}}
	open := 0
	namedByOpen := map[string]int{}
	requiredBy := map[string]int{}
	for _, branch := range branches {
		whole.mentioned = append(whole.mentioned, branch.names()...)
		for _, name := range branch.required {
			requiredBy[name]++
		}
		if !branch.isClosed() {
			open++
			for _, a := range branch.arguments {
				namedByOpen[a.name]++
			}
		}
	}
	if open == 0 {
		whole.others = rawjson.Value(`false`)
	}
	whole.required = slices.DeleteFunc(slices.Clone(branches[0].required), func(name string) bool { return requiredBy[name] < len(branches) })
	for _, versions := range byArgument(branches) {
		a := combine("anyOf", versions)
		a.advisory = a.advisory || namedByOpen[a.name] < open
		whole.arguments = append(whole.arguments, a)
	}
	return whole
}

// byArgument groups what several shapes say of each argument, in the order of first mention.
func byArgument(shapes []shape) [][]argument {
	var groups [][]argument
	places := map[string]int{}
	for _, s := range shapes {
		for _, a := range s.arguments {
			place, seen := places[a.name]
			if !seen {
				place = len(groups)
				places[a.name] = place
				groups = append(groups, nil)
			}
			groups[place] = append(groups[place], a)
		}
	}
	return groups
}

// combine joins the versions of an argument with allOf or anyOf, which assistants accept below the root.
func combine(keyword string, versions []argument) argument {
	whole := versions[0]
	var schemas []string
	for _, version := range versions {
		schemas = append(schemas, string(version.schema))
		whole.advisory = whole.advisory || version.advisory
	}
	schemas = distinct(schemas)
	if len(schemas) > 1 {
		whole.schema = rawjson.Value(`{"` + keyword + `":[` + strings.Join(schemas, ",") + `]}`)
	}
	return whole
}

// listed returns the argument's schema as an object, since clients accept no boolean here.
func (a argument) listed() rawjson.Value {
	switch {
	case a.schema.Kind() == 't', a.advisory && a.schema.Kind() == 'f':
		return anything
	case a.schema.Kind() == 'f':
		return nothing
	case a.advisory:
		members, _ := rawjson.ParseObject(a.schema)
		branches := []rawjson.Value{members.Without("description").JSON(), anything}
		return only(members, "description").With("anyOf", rawjson.Array(branches)).JSON()
	}
	return a.schema
}
