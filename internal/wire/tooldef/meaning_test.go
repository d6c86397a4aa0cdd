package tooldef

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/awkward"
)

// validator returns an independent judge of arguments.
func validator(t *testing.T, schema rawjson.Value) func(rawjson.Object) error {
	t.Helper()
	var parsed jsonschema.Schema
	if err := json.Unmarshal(schema, &parsed); err != nil {
		t.Fatalf("%v in %s", err, schema)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		t.Fatalf("%v in %s", err, schema)
	}
	return func(arguments rawjson.Object) error {
		instance, _ := rawjson.Decode[map[string]any](arguments.JSON())
		return resolved.Validate(instance)
	}
}

func listedSchemaOf(d *Definition, takesTag bool) rawjson.Value {
	return members(d.Listing(Class{TakesTag: takesTag && !d.OwnTag})).Get("inputSchema")
}

// asListed gives a server's arguments as an assistant sends them to the hub.
func asListed(d *Definition, arguments rawjson.Object) rawjson.Object {
	arguments = slices.Clone(arguments)
	for i := range arguments {
		arguments[i].Name = d.input.listedName(arguments[i].Name)
	}
	return arguments.With(Site, rawjson.String("east"))
}

func TestARepairedSchemaKeepsItsMeaning(t *testing.T) {
	for _, c := range awkward.Schemas {
		t.Run(c.Name, func(t *testing.T) {
			definition := parse(t, withSchema(c.JSON))
			listed := listedSchemaOf(definition, false)
			validate := validator(t, listed)
			for _, arguments := range slices.Concat(c.Valid, c.Invalid) {
				sent := asListed(definition, members(rawjson.Value(arguments)))
				if err := validate(sent); (err == nil) != slices.Contains(c.Valid, arguments) {
					t.Errorf("%s gets %v from %s", arguments, err, listed)
				}
				if got := definition.SiteArguments(sent).JSON(); string(got) != arguments {
					t.Errorf("%s reaches the server as %s", arguments, got)
				}
			}
		})
	}
}

// A generator makes schemas and arguments from few names and values, so that they often meet.
type generator struct{ *rand.Rand }

var argumentNames = []string{"a", "b", "site", "toolSite", "tag", "$filter", "ids[]", "filter--1g4nqg"}

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) some(most int, write func(name string) string) string {
	var written []string
	for _, i := range g.Perm(len(argumentNames))[:g.IntN(most+1)] {
		written = append(written, write(argumentNames[i]))
	}
	return strings.Join(written, ",")
}

func (g generator) value() string {
	return g.pick(`true`, `false`, `{}`, `{"type":"string"}`, `{"type":"integer"}`, `{"const":1}`, `{"$ref":"#"}`, `{"$ref":"#/$defs/d"}`,
		`{"pattern":"(?i)X"}`, `{"not":{"pattern":"(?i)y"}}`, `{"oneOf":[{"pattern":"(?i)x"},{"pattern":"(?i)y"}]}`)
}

func (g generator) object(depth int, mayRefer bool) rawjson.Object {
	inner := func() string { return string(g.object(depth-1, mayRefer).JSON()) }
	quoted := func(name string) string { return fmt.Sprintf("%q", name) }
	var schema rawjson.Object
	maybe := func(oneIn int, keyword string, value func() string) {
		if g.IntN(oneIn) == 0 {
			schema = schema.With(keyword, rawjson.Value(value()))
		}
	}
	maybe(1, "properties", func() string {
		return "{" + g.some(4, func(name string) string { return quoted(name) + ":" + g.value() }) + "}"
	})
	maybe(3, "required", func() string { return "[" + g.some(1, quoted) + "]" })
	maybe(4, "additionalProperties", g.value)
	maybe(8, "unevaluatedProperties", g.value)
	maybe(6, "patternProperties", func() string {
		return "{" + g.pick(`"^s"`, `"^b"`, `"^a$"`, `"^\\$"`, `"-"`, `"(?i)A"`) + ":" + g.value() + "}"
	})
	maybe(12, "maxProperties", func() string { return "2" })
	maybe(12, "propertyNames", func() string { return `{"maxLength":3}` })
	maybe(8, "dependentRequired", func() string {
		return "{" + g.some(1, func(name string) string { return quoted(name) + `:["a"]` }) + "}"
	})
	if mayRefer {
		maybe(5, "$ref", func() string { return `"#/$defs/d"` })
	}
	if depth > 0 {
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			maybe(5, keyword, func() string { return "[" + inner() + "," + inner() + "]" })
		}
		for _, keyword := range []string{"if", "then", "else"} {
			maybe(4, keyword, inner)
		}
		maybe(12, "not", inner)
		maybe(12, "dependentSchemas", func() string {
			return "{" + g.some(1, func(name string) string { return quoted(name) + ":" + inner() }) + "}"
		})
	}
	return schema
}

func (g generator) arguments() rawjson.Object {
	member := func(name string) string {
		return fmt.Sprintf("%q:%s", name, g.pick(`1`, `2`, `"x"`, `{}`, `{"site":1}`, `{"$filter":"x"}`))
	}
	return members(rawjson.Value("{" + g.some(3, member) + "}"))
}

func TestArgumentsThatTheServerAcceptsFitTheListingAndMapBack(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(12, 1))}
	accepted := 0
	for range 250 {
		defs := rawjson.Object{{Name: "d", Value: g.object(1, false).JSON()}}
		own := g.object(g.IntN(3), true).With("$defs", defs.JSON()).JSON()
		definition := parse(t, withSchema(string(own)))
		listed := listedSchemaOf(definition, g.IntN(2) == 0)
		checkForm(t, listed)
		atServer := validator(t, own)
		atHub := validator(t, listed)
		for range 20 {
			// A name that the schema never mentions is not the tool's own, and may be the hub's or an alias.
			arguments := slices.DeleteFunc(g.arguments(), func(m rawjson.Member) bool {
				return !slices.Contains(definition.input.names, m.Name) && slices.Contains([]string{Site, ToolSite, Tag, "filter--1g4nqg"}, m.Name)
			})
			if atServer(arguments) != nil {
				continue
			}
			accepted++
			sent := asListed(definition, arguments)
			if err := atHub(sent); err != nil {
				t.Fatalf("%s fits\n%s\nbut not\n%s\n%v", arguments.JSON(), own, listed, err)
			}
			if got := definition.SiteArguments(definition.WithRealNames(sent)).JSON(); !bytes.Equal(got, arguments.JSON()) {
				t.Fatalf("%s reaches the server of %s as %s", arguments.JSON(), own, got)
			}
		}
	}
	if accepted < 700 {
		t.Errorf("only %d of the arguments were valid", accepted)
	}
}

func checkForm(t *testing.T, listed rawjson.Value) {
	t.Helper()
	schema := members(listed)
	if schema.Text("type") != "object" || len(only(schema, refusedAtRoot...)) > 0 || schema.Object("properties").Get(Site) == nil {
		t.Fatalf("the root of %s is not plain", listed)
	}
	for _, property := range schema.Object("properties") {
		if !acceptedArgumentName.MatchString(property.Name) || property.Value.Kind() != '{' {
			t.Fatalf("assistants reject %q in %s", property.Name, listed)
		}
	}
}

// Whatever Parse lets through is listed in a form that the official SDK reads.
func FuzzListing(f *testing.F) {
	for _, c := range awkward.Schemas {
		f.Add(withSchema(c.JSON))
	}
	f.Add(`{"name":"t.t","title":null,"inputSchema":{},"annotations":{"title":null},"icons":[{"src":"a","theme":null}],"outputSchema":7}`)
	f.Fuzz(func(t *testing.T, own string) {
		definition, err := Parse([]byte(own))
		if err != nil {
			return
		}
		listing := definition.Listing(Class{TakesTag: !definition.OwnTag})
		tool, err := rawjson.Decode[mcp.Tool](listing)
		if err != nil || !listing.IsValid() || !acceptedToolName.MatchString(tool.Name) || tool.OutputSchema != nil {
			t.Fatalf("%v in %s", err, listing)
		}
		checkForm(t, members(listing).Get("inputSchema"))
	})
}
