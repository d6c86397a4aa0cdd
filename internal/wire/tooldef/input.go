package tooldef

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

// maxNote bounds each sentence that a description gains.
const maxNote = 1000

// An input is a tool's arguments as the hub lists them, before it adds its own.
type input struct {
	schema    rawjson.Value
	notes     string            // what the schema cannot say, for the description
	names     []string          // as the server knows them
	aliases   map[string]string // by the server's name
	realNames map[string]string // by alias
}

func readInput(own rawjson.Value) (input, error) {
	repaired, r := repairSchema(own)
	if r.flaw != nil {
		return input{}, r.flaw
	}
	r.work = maxFlattenReads * len(own)
	root, fits := r.object(repaired)
	whole := r.flattenMembers(root)
	in := input{names: whole.names(), realNames: map[string]string{}}
	in.aliases = aliasArguments(in.names)
	for name, listed := range in.aliases {
		in.realNames[listed] = name
	}

	conditions := only(root, append([]string{"dependentRequired"}, conditionals...)...)
	if len(conditions) > 0 && in.canKeep(r.conditionsOf(conditions)) {
		whole.rest = withoutKept(whole.rest, conditions)
	} else {
		root = root.Without(conditionals...).Without("dependentRequired")
	}
	if in.patternsMisjudge(whole.patterns) {
		whole.rest = append(whole.rest, withoutNulls(rawjson.Object{
			{Name: "patternProperties", Value: whole.patterns.JSON()}, {Name: "additionalProperties", Value: whole.others},
		}))
		whole.patterns = nil
		whole.others = nil
	}
	referred, _ := rawjson.ParseObject(r.referredTo(root)) // there may be none
	if description := cmp.Or(root.Text("description"), referred.Text("description")); description != "" {
		root = root.With("description", rawjson.String(description))
	}

	in.notes = in.describe(whole)
	root = in.plain(root, whole)
	if defs := r.defsUsedBy(append(root.JSON(), in.notes...)); len(defs) > 0 {
		root = root.With("$defs", defs.JSON())
	} else {
		root = root.Without("$defs")
	}
	in.schema = root.JSON()
	switch {
	case r.flaw != nil:
		return input{}, r.flaw
	case !fits || whole.notObject:
		return input{}, errNotObject
	case len(in.schema) > min(8*len(own)+1024, 2*MaxBytes):
		return input{}, errTooIntricate
	}
	return in, nil
}

var errNotObject = errors.New("its inputSchema does not describe an object")

func (in *input) listedName(name string) string { return cmp.Or(in.aliases[name], name) }

// canKeep reports whether conditions mean the same once arguments are renamed and the hub's are added.
func (in *input) canKeep(conditions shape) bool {
	renamed := slices.ContainsFunc(conditions.names(), func(name string) bool { return in.aliases[name] != "" })
	return !renamed && conditions.isPlain() && conditions.others == nil && len(conditions.patterns) == 0
}

// withoutKept takes the root's conditions out of what the description is to tell.
func withoutKept(rest []rawjson.Object, kept rawjson.Object) (left []rawjson.Object) {
	for _, keywords := range rest {
		keywords = slices.DeleteFunc(slices.Clone(keywords), func(m rawjson.Member) bool {
			return sameMember(m, rawjson.Member{Name: m.Name, Value: kept.Get(m.Name)})
		})
		if len(keywords) > 0 {
			left = append(left, keywords)
		}
	}
	return left
}

// patternsMisjudge reports whether patternProperties could apply to one of the hub's arguments, or be changed by an alias.
func (in *input) patternsMisjudge(patterns rawjson.Object) bool {
	return slices.ContainsFunc(patterns, func(member rawjson.Member) bool {
		if len(in.aliases) > 0 || strings.Contains(member.Name, "{") { // A site could make a counted repeat costly to compile.
			return true
		}
		pattern, err := regexp.Compile(member.Name)
		return err != nil || slices.ContainsFunc([]string{Site, Tag, SiteCursor}, pattern.MatchString)
	})
}

// plain writes a shape over the root that it came from, which keeps its other keywords and their order.
func (in *input) plain(root rawjson.Object, whole shape) rawjson.Object {
	root = root.Without(refusedAtRoot...).Without("unevaluatedProperties")
	if len(in.aliases) > 0 {
		root = root.Without("default", "examples") // they have the server's names
	}
	var properties rawjson.Object
	for _, a := range whole.arguments {
		properties = append(properties, rawjson.Member{Name: in.listedName(a.name), Value: a.listed()})
	}
	var required []string
	for _, name := range whole.required {
		required = append(required, in.listedName(name))
	}

	root = root.With("type", rawjson.String("object")).With("properties", properties.JSON())
	if len(required) > 0 {
		root = root.With("required", rawjson.Encode(required))
	}
	if len(whole.patterns) > 0 {
		root = root.With("patternProperties", whole.patterns.JSON())
	} else {
		root = root.Without("patternProperties")
	}
	if whole.others == nil {
		return root.Without("additionalProperties")
	}
	return root.With("additionalProperties", whole.others)
}

// describe puts into words what the plain object leaves out, and which arguments have another name.
func (in *input) describe(whole shape) string {
	notes := in.constraints(whole)
	var renamed []string
	for _, name := range in.names {
		if listed := in.aliases[name]; listed != "" {
			renamed = append(renamed, fmt.Sprintf("`%s` as `%s`", name, listed))
		}
	}
	if len(renamed) > 0 {
		notes = append(notes, "Give the tool's own "+strings.Join(renamed, ", ")+".")
	}
	return clipNote(strings.Join(notes, " "), 4*maxNote)
}

func (in *input) constraints(s shape) (sentences []string) {
	for _, c := range s.choices {
		sentence := "The arguments must fit at least one of these: "
		if c.exclusive {
			sentence = "The arguments must fit exactly one of these: "
		}
		var forms []string
		for i, branch := range c.branches {
			forms = append(forms, fmt.Sprintf("(%d) %s", i+1, in.form(branch)))
		}
		sentences = append(sentences, clipNote(sentence+strings.Join(forms, "; ")+".", maxNote))
	}
	for _, keywords := range s.rest {
		sentences = append(sentences, clipNote(alsoApplies(keywords), maxNote))
	}
	return sentences
}

// form tells one branch of a choice from the others: by what it requires, the values that it fixes and what else it takes.
func (in *input) form(branch shape) string {
	words := map[string]string{}
	for _, name := range branch.names() {
		words[name] = "`" + in.listedName(name) + "`"
	}
	for _, a := range branch.arguments {
		words[a.name] += a.summary()
	}
	var parts []string
	for _, name := range branch.required {
		parts = append(parts, words[name])
		delete(words, name)
	}
	for _, a := range branch.arguments {
		if words[a.name] != "" {
			parts = append(parts, "optionally "+words[a.name])
		}
	}
	form := cmp.Or(strings.Join(parts, ", "), "nothing more")
	if inner := in.constraints(branch); len(inner) > 0 {
		form += " [" + strings.Join(inner, " ") + "]"
	}
	return form
}

func (a argument) summary() string {
	schema, _ := rawjson.ParseObject(a.schema) // a boolean says nothing
	switch {
	case schema.Get("const") != nil:
		return " = " + string(schema.Get("const"))
	case schema.Get("enum") != nil:
		return " in " + string(schema.Get("enum"))
	case schema.Text("type") != "":
		return " (" + schema.Text("type") + ")"
	}
	return ""
}

func clipNote(note string, limit int) string {
	if len(note) <= limit {
		return note
	}
	return rawjson.Prefix(note, limit) + "…"
}
