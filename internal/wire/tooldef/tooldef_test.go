package tooldef

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/internal/rawjson"
)

func withSchema(schema string) string { return `{"name":"t","inputSchema":` + schema + `}` }

var unusable = map[string]string{
	`{"name":"two words","inputSchema":{}}`:                                    "its name is not",
	`{"name":"get_job","inputSchema":{}}`:                                      "Hub's own tools",
	`{"name":"t"}`:                                                             "does not describe an object",
	`{"name":"t","name":"u","inputSchema":{}}`:                                 "repeats a member",
	`{"name":"t","description":7,"inputSchema":{}}`:                            "not a valid MCP tool",
	`{"name":"t","inputSchema":{},"annotations":{"readOnlyHint":"true"}}`:      "not a valid MCP tool",
	`{"name":"t","inputSchema":{},"icons":[{}]}`:                               "no src",
	`{"name":"t","inputSchema":{},"execution":{"taskSupport":"required"}}`:     "only as an MCP task",
	withSchema(`{"type":"array"}`):                                             "does not describe an object",
	withSchema(`{"anyOf":[]}`):                                                 "top-level oneOf",
	withSchema(`{"properties":{"a":"string"}}`):                                `argument "a" has no schema`,
	withSchema(`{"properties":{"site":{}},"required":["toolSite"]}`):           "both a site and a toolSite",
	withSchema(strings.Repeat(`{"not":`, 70) + `{}` + strings.Repeat("}", 70)): "nested",
	withSchema(`{"title":"` + strings.Repeat("x", MaxBytes) + `"}`):            "256 KiB",
}

func TestAnUnusableDefinitionSaysWhy(t *testing.T) {
	for definition, why := range unusable {
		if _, err := Parse([]byte(definition)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%.100s: got %v, want %q", definition, err, why)
		}
	}
}

// Schemas as servers write them, and as the hub lists them for a tool that takes only site.
var schemas = map[string]string{
	`{}`: `{"type":"object","properties":{"site":…},"required":["site"]}`,
	`{"type":"object","properties":null,"required":null}`:                   `{"type":"object","properties":{"site":…},"required":["site"]}`,
	`{"required":["site","a"],"properties":{"site":{"maximum":1.10}}}`:      `{"required":["toolSite","a","site"],"properties":{"toolSite":{"maximum":1.10},"site":…},"type":"object"}`,
	`{"required":["site","site"]}`:                                          `{"required":["toolSite","site"],"type":"object","properties":{"site":…}}`,
	`{"properties":{"any":true,"none":false}}`:                              `{"properties":{"any":{},"none":{"not":{}},"site":…},"type":"object","required":["site"]}`,
	`{"properties":{"a":{"x-mcp-header":"A"},"x-mcp-header":{"enum":[1]}}}`: `{"properties":{"a":{},"x-mcp-header":{"enum":[1]},"site":…},"type":"object","required":["site"]}`,
	`{"properties":{"a":{"properties":{"site":{}},"oneOf":[]}}}`:            `{"properties":{"a":{"properties":{"site":{}},"oneOf":[]},"site":…},"type":"object","required":["site"]}`,
}

func TestListedSchema(t *testing.T) {
	for own, want := range schemas {
		definition, err := Parse([]byte(withSchema(own)))
		if err != nil {
			t.Fatal(err)
		}
		listed, _ := rawjson.ParseObject(definition.Listing(false))
		if got := strings.Replace(string(listed.Get("inputSchema")), siteSchema, "…", 1); got != want {
			t.Errorf("%s is listed as\n%s, want\n%s", own, got, want)
		}
	}
}

func TestSiteArguments(t *testing.T) {
	for _, c := range []struct{ properties, sent, want string }{
		{`{}`, `{"z":1.10,"site":"a","tag":null,"siteCursor":"","toolSite":1}`, `{"z":1.10,"toolSite":1}`},
		{`{"site":{}}`, `{"toolSite":{"site":2},"site":"a","b":1}`, `{"site":{"site":2},"b":1}`},
		{`{"site":{}}`, `{"site":"a"}`, `{}`},
		{`{"tag":{}}`, `{"site":"a","tag":"v2"}`, `{"tag":"v2"}`},
		{`{"siteCursor":{}}`, `{"siteCursor":3,"site":"a"}`, `{"siteCursor":3}`},
	} {
		definition, _ := Parse([]byte(withSchema(`{"properties":` + c.properties + `}`)))
		sent, _ := rawjson.ParseObject([]byte(c.sent))
		if got := definition.SiteArguments(sent).JSON(); string(got) != c.want {
			t.Errorf("a tool with %s gets %s as %s, want %s", c.properties, c.sent, got, c.want)
		}
	}
}

// Whatever Parse lets through is listed in a form that the official SDK reads,
// and arguments that follow the listing reach the tool under their own names.
func FuzzListing(f *testing.F) {
	for schema := range schemas {
		f.Add(withSchema(schema))
	}
	f.Add(`{"name":"t","title":null,"inputSchema":{"properties":{"tag":{}}},"annotations":{"title":null},"icons":[{"src":"a","theme":null}],"outputSchema":7}`)
	f.Fuzz(func(t *testing.T, own string) {
		definition, err := Parse([]byte(own))
		if err != nil {
			return
		}
		takesTag := !definition.OwnTag
		listing := definition.Listing(takesTag)
		if tool, err := rawjson.Decode[mcp.Tool](listing); err != nil || !listing.IsValid() || tool.Name != definition.Name || tool.OutputSchema != nil {
			t.Fatalf("%v in %s", err, listing)
		}
		schemaOf := func(tool rawjson.Value) rawjson.Object {
			members, _ := rawjson.ParseObject(tool)
			return members.Object("inputSchema")
		}
		schema := schemaOf(listing)
		required, _ := rawjson.Decode[[]string](schema.Get("required"))
		if schema.Text("type") != "object" || slices.Contains(required, Site) == takesTag || schema.Object("properties").Get(Site) == nil {
			t.Fatalf("listed as %s", listing)
		}
		got, want := definition.SiteArguments(schema.Object("properties")), schemaOf(definition.JSON).Object("properties")
		if !slices.EqualFunc(got, want, func(a, b rawjson.Member) bool { return a.Name == b.Name }) {
			t.Fatalf("the tool gets %s, and takes %s", got.JSON(), want.JSON())
		}
	})
}
