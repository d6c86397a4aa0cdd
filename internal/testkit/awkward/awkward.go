// Package awkward holds input schemas as real generators write them, for the tests of the hub's tool list.
package awkward

// A Schema is one that the hub must list.
type Schema struct {
	Name, JSON string
	// Valid are arguments that its server accepts, and Invalid some that the listed schema must still refuse.
	Valid, Invalid []string
}

func args(arguments ...string) []string { return arguments }

// Schemas has at least one of each kind that the hub repairs.
var Schemas = []Schema{{
	"draft4", `{"$schema":"http://json-schema.org/draft-04/schema#","id":"http://example.com/a","type":"object",
		"properties":{"n":{"type":"number","minimum":0,"exclusiveMinimum":true,"maximum":5,"exclusiveMaximum":false}}}`,
	args(`{"n":5}`), args(`{"n":0}`, `{"n":6}`),
}, {
	"draft3", `{"type":"object","required":true,"properties":{"a":{"type":"string","required":true},"b":{"type":"any","required":false}}}`,
	args(`{"a":"x","b":1}`), args(`{"b":1}`),
}, {
	"tuple", `{"properties":{"at":{"type":"array","items":[{"type":"number"},{"type":"string"}],"additionalItems":false},
		"all":{"type":"array","items":{"type":"number"},"additionalItems":false},"any":{"type":"array"}}}`,
	args(`{"at":[1,"a"],"all":[1,2],"any":[null]}`), args(`{"at":["a"]}`, `{"at":[1,"a",2]}`),
}, {
	"definitions", `{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"a b/c":{"type":"integer"},"unused":{"$ref":"#/gone"}},
		"properties":{"n":{"$ref":"#/definitions/a%20b~1c","maximum":1}},"dependencies":{"n":["m"],"m":{"required":["n"]}}}`,
	args(`{"n":2,"m":1}`, `{}`), args(`{"n":"a","m":1}`, `{"n":1}`, `{"m":1}`),
}, {
	"openapi", `{"type":"object","nullable":true,"components":{"schemas":{"Pet":{"type":"object","discriminator":{"propertyName":"k"}}}},
		"properties":{"s":{"type":"string","nullable":true,"example":"x"},"e":{"type":"string","enum":["a"],"enumNames":["A"],"nullable":true},
		"p":{"$ref":"#/components/schemas/Pet","nullable":true},"u":{"nullable":true}}}`,
	args(`{"s":null,"e":null,"p":null,"u":1}`, `{"s":"x","e":"a","p":{}}`), args(`{"s":1}`, `{"e":"b"}`, `{"p":1}`),
}, {
	"php", `{"type":"object","properties":[],"required":{},"additionalProperties":[]}`, args(`{}`, `{"a":1}`), nil,
}, {
	"loose_spelling", `{"type":"Object","required":"a","properties":{"a":{"type":["Int","integer",null],"minimum":"1","description":7},
		"b":{"type":"str","enum":[],"examples":"x","maxLength":null,"then":{}}}}`,
	args(`{"a":1,"b":"x"}`, `{"a":null}`), args(`{"a":0}`, `{}`),
}, {
	"patterns", `{"properties":{"good":{"type":"string","pattern":"^[a-z]+$"},"python":{"type":"string","pattern":"(?P<y>\\d+)\\Z"},
		"broken":{"type":"string","pattern":"[a-"},"not":{"not":{"$ref":"#/properties/python"}},
		"one":{"oneOf":[{"type":"string","pattern":"(?i)a"},{"type":"string","pattern":"(?i)b"}]},
		"map":{"type":"object","patternProperties":{"^\\_":{}},"additionalProperties":false}}}`,
	args(`{"good":"a","python":"1","not":"x","one":"A","map":{"_a":1}}`), args(`{"good":"1"}`, `{"python":1}`, `{"one":1}`),
}, {
	"root_ref", `{"$ref":"#/$defs/In","$defs":{"In":{"type":"object","additionalProperties":false,"required":["site"],
		"properties":{"site":{"type":"integer"},"toolSite":{"type":"boolean"},"tag":{"type":"string"}}}}}`,
	args(`{"site":1,"toolSite":true,"tag":"v"}`), args(`{"site":"a"}`, `{}`, `{"site":1,"more":1}`),
}, {
	"tree", `{"type":"object","additionalProperties":false,"required":["$id"],
		"properties":{"$id":{"type":"string"},"ids[]":{"type":"array","items":{"$ref":"#/properties/$id"}},"child":{"$ref":"#"}}}`,
	args(`{"$id":"a","ids[]":["b"],"child":{"$id":"c"}}`), args(`{"$id":"a","ids[]":[1]}`, `{"$id":"a","child":{}}`),
}, {
	"identifiers", `{"$id":"https://example.com/root","properties":{"a":{"$ref":"part"},"b":{"$ref":"#flag"}},
		"$defs":{"p":{"$id":"part","type":"array","items":{"$ref":"#/$defs/f"},"$defs":{"f":{"type":"integer"}}},"f":{"$anchor":"flag","type":"boolean"}}}`,
	args(`{"a":[1],"b":true}`), args(`{"a":[true]}`, `{"b":1}`),
}, {
	"any_of", `{"type":"object","properties":{"id":{"type":"string"},"slug":{"type":"string"}},"anyOf":[{"required":["id"]},{"required":["slug"]}]}`,
	args(`{"id":"a"}`, `{"slug":"b"}`), args(`{"id":1}`),
}, {
	"one_of", `{"oneOf":[{"$ref":"#/$defs/A"},{"type":"null"},
		{"properties":{"kind":{"const":"b"},"v":{"type":"string"}},"required":["kind"],"additionalProperties":false}],
		"$defs":{"A":{"properties":{"kind":{"const":"a"},"v":{"type":"integer"},"$top":{}},"required":["kind","v"],"additionalProperties":false}}}`,
	args(`{"kind":"a","v":1,"$top":1}`, `{"kind":"b","v":"x"}`), args(`{"kind":"c"}`, `{"v":1}`, `{"kind":"a","more":1}`),
}, {
	"open_branches", `{"anyOf":[{"properties":{"id":{"type":"string"}},"required":["id"]},{"properties":{"n":{"type":"integer"}},"required":["n"]}]}`,
	args(`{"id":"a"}`, `{"n":1,"id":2}`), nil,
}, {
	"all_of", `{"unevaluatedProperties":false,"allOf":[{"properties":{"n":{"type":"integer"}},"required":["n"]},
		{"properties":{"n":{"type":"number","minimum":1},"site":{"type":"string"}}}]}`,
	args(`{"n":1,"site":"a"}`), args(`{"n":0}`, `{"n":1.5}`, `{}`, `{"n":1,"more":1}`),
}, {
	"whole_object", `{"type":"object","maxProperties":1,"propertyNames":{"maxLength":2},"not":{"required":["b"]},
		"patternProperties":{"^.+$":{"type":"integer"}},"additionalProperties":false}`,
	args(`{"a":1}`), nil,
}, {
	"conditions", `{"properties":{"site":{},"名前":{}},"if":{"required":["site"]},"then":{"required":["名前"]},"dependentRequired":{"site":["名前"]}}`,
	args(`{}`, `{"site":1,"名前":2}`), nil,
}}
