package tooldef

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
)

func withSchema(schema string) string { return `{"name":"t","inputSchema":` + schema + `}` }

func parse(t *testing.T, definition string) *Definition {
	t.Helper()
	parsed, err := Parse([]byte(definition))
	if err != nil {
		t.Fatalf("%s: %v", definition, err)
	}
	return parsed
}

func members(value rawjson.Value) rawjson.Object {
	object, _ := rawjson.ParseObject(value)
	return object
}

// doubling has a choice of two at each of many steps.
func doubling(steps int) string {
	var defs []string
	for i := range steps {
		defs = append(defs, fmt.Sprintf(`"%d":{"anyOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s,"%d":{}}}`, strings.Join(defs, ","), steps)
}

func TestAnUnusableDefinitionSaysWhy(t *testing.T) {
	for _, c := range []struct{ definition, why string }{
		{`{"name":"a\u001b[2J","inputSchema":{}}`, "its name is not"},
		{`{"name":"` + strings.Repeat("x", 129) + `","inputSchema":{}}`, "its name is not"},
		{`{"name":"get_job","inputSchema":{}}`, "Hub's own tools"},
		{`{"name":"t"}`, "does not describe an object"},
		{`{"name":"t","name":"u","inputSchema":{}}`, "repeats a member"},
		{`{"name":"t","description":7,"inputSchema":{}}`, "description has a value of the wrong type"},
		{`{"name":"t","inputSchema":{},"annotations":{"readOnlyHint":"true"}}`, "annotations/readOnlyHint has a value of the wrong type"},
		{`{"name":"t","inputSchema":{},"icons":[{}]}`, "no src"},
		{`{"name":"t","inputSchema":{},"execution":{"taskSupport":"required"}}`, "only as an MCP task"},
		{withSchema(`"object"`), "its inputSchema is not a schema"},
		{withSchema(`{"type":"array"}`), "does not describe an object"},
		{withSchema(`{"oneOf":[{"type":"string"},false]}`), "does not describe an object"},
		{withSchema(`{"anyOf":[]}`), `"anyOf" is not a list of one or more schemas`},
		{withSchema(`{"properties":{"a":"string"}}`), `"properties/a" is not a schema`},
		{withSchema(`{"properties":["a"]}`), `"properties" is not an object`},
		{withSchema(`{"required":[1]}`), "is not a list of names"},
		{withSchema(`{"properties":{"a":{"type":"file"}}}`), `is "file", which is not a JSON type`},
		{withSchema(`{"properties":{"a":{"maximum":"NaN"}}}`), "is not a number"},
		{withSchema(`{"properties":{"a":{"maxLength":-1}}}`), "is not a whole number"},
		{withSchema(`{"properties":{"a":{"multipleOf":0}}}`), "is not above zero"},
		{withSchema(`{"properties":{"a":{"$ref":"#/$defs/A"}}}`), `refers to "#/$defs/A", which the schema does not hold`},
		{withSchema(`{"properties":{"a":{"$ref":"https://example.com/a.json"}}}`), "which the schema does not hold"},
		{withSchema(`{"$ref":"#"}`), "only by a reference to itself"},
		{withSchema(`{"properties":{"a":{"allOf":[{"$ref":"#/properties/a"}]}}}`), "only by a reference to itself"},
		{withSchema(doubling(11)), "grows too large"},
		{withSchema(doubling(200)), "grows too large"},
		{withSchema(strings.Repeat(`{"not":`, 70) + `{}` + strings.Repeat("}", 70)), "nested"},
		{withSchema(`{"title":"` + strings.Repeat("x", MaxBytes) + `"}`), "256 KiB"},
	} {
		if _, err := Parse([]byte(c.definition)); err == nil || !strings.Contains(err.Error(), c.why) {
			t.Errorf("%.100s: got %v, want %q", c.definition, err, c.why)
		}
	}
}

func TestListedSchema(t *testing.T) {
	const bare = `{"type":"object","properties":{"site":…},"required":["site"]}`
	for _, c := range []struct{ own, want string }{
		{`{}`, bare},
		{`[]`, bare},
		{`{"type":"object","properties":null,"required":null}`, bare},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":[],"$defs":{"unused":{}}}`, bare},
		{`{"required":["site","a"],"properties":{"site":{"maximum":1.10}}}`,
			`{"required":["toolSite","a","site"],"properties":{"toolSite":{"maximum":1.10},"site":…},"type":"object"}`},
		{`{"required":["site","site"]}`, `{"required":["toolSite","site"],"type":"object","properties":{"site":…}}`},
		{`{"properties":{"any":true,"none":false}}`, `{"properties":{"any":{},"none":{"not":{}},"site":…},"type":"object","required":["site"]}`},
		{`{"properties":{"a":{"x-mcp-header":"A","x-mine":1},"x-mcp-header":{"enum":[{"nullable":1}]}}}`,
			`{"properties":{"a":{"x-mine":1},"x-mcp-header":{"enum":[{"nullable":1}]},"site":…},"type":"object","required":["site"]}`},
		{`{"properties":{"a":{"properties":{"site":{},"$b":{}}}}}`,
			`{"properties":{"a":{"properties":{"site":{},"$b":{}}},"site":…},"type":"object","required":["site"]}`},
		{`{"$schema":"` + acceptedDialect + `","$defs":{"d":{"$anchor":"a"}},"properties":{"a":{"$ref":"#/$defs/d"}},"if":{"required":["a"]},"then":{}}`,
			`{"$schema":"` + acceptedDialect + `","$defs":{"d":{"$anchor":"a"}},"properties":{"a":{"$ref":"#/$defs/d"},"site":…},` +
				`"if":{"required":["a"]},"then":{},"type":"object","required":["site"]}`},
		{`{"properties":{"a":{"description":"Mail.","pattern":"(?!x)"}}}`,
			`{"properties":{"a":{"description":"Mail. The server's schema also has {\"pattern\":\"(?!x)\"}."},"site":…},"type":"object","required":["site"]}`},
	} {
		listed := members(parse(t, withSchema(c.own)).Listing(Class{}))
		if got := strings.Replace(string(listed.Get("inputSchema")), siteSchema, "…", 1); got != c.want {
			t.Errorf("%s is listed as\n%s, want\n%s", c.own, got, c.want)
		}
	}
}

func TestTheDescriptionHasWhatTheSchemaLeavesOut(t *testing.T) {
	for own, want := range map[string]string{
		`{"anyOf":[{"required":["id"]},{"required":["site","b"]}]}`:               "at least one of these: (1) `id`; (2) `toolSite`, `b`.",
		`{"oneOf":[{"properties":{"k":{"const":1},"v":{}},"required":["k"]},{}]}`: "exactly one of these: (1) `k` = 1, optionally `v`; (2) nothing more.",
		`{"maxProperties":2}`:           `also has {"maxProperties":2}.`,
		`{"properties":{"$filter":{}}}`: "own `$filter` as `filter--",
	} {
		if got := members(parse(t, withSchema(own)).Listing(Class{})).Text("description"); !strings.Contains(got, want) {
			t.Errorf("%s is described as %q, want %q", own, got, want)
		}
	}
}

func TestTheListingHasTheSitesClassAndNoUIResources(t *testing.T) {
	for _, c := range []struct {
		own      string
		readOnly bool
		want     string
	}{
		{`"title":null,"annotations":[]`, true, `{"annotations":{"readOnlyHint":true}}`},
		{`"annotations":{"destructiveHint":true}`, true, `{"annotations":{"destructiveHint":false,"readOnlyHint":true}}`},
		{`"annotations":{"readOnlyHint":true,"title":null}`, false, `{"annotations":{"readOnlyHint":false}}`},
		{`"_meta":{"ui":{"resourceUri":"ui://a"},"ui/resourceUri":"ui:\/\/a","openai/outputTemplate":"UI://a"}`, false, `{}`},
		{`"_meta":{"ui":{"resourceUri":"ui://a","visibility":["model"]},"n":1.10}`, false, `{"_meta":{"ui":{"visibility":["model"]},"n":1.10}}`},
		{`"icons":[{"src":"ui://a"},{"src":"data:,","theme":null}]`, false, `{"icons":[{"src":"data:,"}]}`},
	} {
		listed := members(parse(t, `{"name":"t","inputSchema":{},`+c.own+`}`).Listing(Class{ReadOnly: c.readOnly}))
		if got := string(listed.Without("name", "inputSchema", "description").JSON()); got != c.want {
			t.Errorf("%s is listed as %s, want %s", c.own, got, c.want)
		}
	}
}

func TestNoTwoToolsShareAListedName(t *testing.T) {
	long := strings.Repeat("x", 64)
	names := []string{"door_lock", "door.lock", "door/lock", "door lock", "Door.lock", long, long + "a", long + "b", "扉", "窓", "..."}
	for _, name := range names {
		names = append(names, ListedName(name), ListedName(ListedName(name)))
	}
	owners := map[string]string{}
	for _, name := range distinct(names) {
		listed := ListedName(name)
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(listed) || owners[listed] != "" {
			t.Errorf("%q is listed as %q, which belongs to %q", name, listed, owners[listed])
		}
		owners[listed] = name
	}
}

func TestAliasesNeverChange(t *testing.T) {
	got := []string{ListedName("door_lock"), ListedName("door.lock"), aliasArguments([]string{"$filter"})["$filter"]}
	if want := "door_lock door_lock--t0t739snsuq5nr4a filter--1g4nqg"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSiteArguments(t *testing.T) {
	for _, c := range []struct{ properties, sent, want string }{
		{`{}`, `{"z":1.10,"site":"a","tag":null,"siteCursor":"","toolSite":1}`, `{"z":1.10,"toolSite":1}`},
		{`{"site":{}}`, `{"toolSite":{"site":2},"site":"a","b":1}`, `{"site":{"site":2},"b":1}`},
		{`{"site":{}}`, `{"site":"a"}`, `{}`},
		{`{"tag":{}}`, `{"site":"a","tag":"v2"}`, `{"tag":"v2"}`},
		{`{"siteCursor":{}}`, `{"siteCursor":3,"site":"a"}`, `{"siteCursor":3}`},
		{`{"$filter":{}}`, `{"filter--1g4nqg":1.10,"site":"a"}`, `{"$filter":1.10}`},
		{`{"$filter":{}}`, `{"$filter":1.10,"site":"a"}`, `{"$filter":1.10}`},
		{`{"$filter":{},"filter--1g4nqg":{}}`, `{"filter--1g4nqg":1,"$filter":2}`, `{"filter--1g4nqg":1,"$filter":2}`},
	} {
		definition := parse(t, withSchema(`{"properties":`+c.properties+`}`))
		if got := definition.SiteArguments(members(rawjson.Value(c.sent))).JSON(); string(got) != c.want {
			t.Errorf("a tool with %s gets %s as %s, want %s", c.properties, c.sent, got, c.want)
		}
	}
}

func TestOnlyPatternsThatEveryAssistantReadsAreListed(t *testing.T) {
	for _, pattern := range []string{``, `^[a-z0-9_-]{1,64}$`, `^(?:a|b)+?\.\d*$`, `[^\s/]`, `[-+]?\x41`, `[^-a]`, `\bé[\w.\-]`} {
		if !acceptedPattern(pattern) {
			t.Errorf("%s is left out", pattern)
		}
	}
	for _, pattern := range []string{
		`[a-`, `(a`, `*a`, `a{2,1}`, `a{`, `a]`, `^*`, `[z-a]`, `[]`, `[^]`, `[^]a]`, `[\w-.]`, `[a-\d]`, `\_`, `a\-b`, `\Aa\z`, `a++`,
		`(?i)a`, `(?P<a>b)`, `(?=a)`, `(a)\1`, `\p{L}`, `[[:alpha:]]`,
	} {
		if acceptedPattern(pattern) {
			t.Errorf("%s is listed", pattern)
		}
	}
}

func TestADefinitionTellsWhetherTheFirstReleaseWithheldIt(t *testing.T) {
	for definition, want := range map[string]bool{
		`{"name":"a.b","inputSchema":{"properties":{"$a":{"nullable":true}}}}`: false,
		withSchema(`{"$ref":"#/$defs/a","$defs":{"a":{}}}`):                    false,
		`{"name":"a b","inputSchema":{}}`:                                      true,
		`{"name":"t","inputSchema":{},"annotations":[]}`:                       true,
		withSchema(`{"properties":[]}`):                                        true,
		withSchema(`{"type":["object"]}`):                                      true,
		withSchema(`{"allOf":[{}]}`):                                           true,
		withSchema(`{"required":["site","toolSite"]}`):                         true,
	} {
		if got := parse(t, definition).NewlyListable; got != want {
			t.Errorf("%s: got %t", definition, got)
		}
	}
}
