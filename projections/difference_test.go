package projections

import (
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

func TestDifferences(t *testing.T) {
	tool := func(members string) Tool {
		definition, err := tooldef.Parse([]byte(`{"name":"t",` + members + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return Tool{definition: definition}
	}
	from := tool(`"title":"A","inputSchema":{"properties":{"a/b":{"maximum":9007199254740992}}}`)
	for members, want := range map[string]string{
		`"inputSchema":{"properties":{"a/b":{"maximum":9007199254740992}}},"title":"\u0041"`: `[]`,
		`"title":"A","inputSchema":{"properties":{"a/b":{"maximum":9007199254740993}}}`:      `[{"path":"/inputSchema/properties/a~1b/maximum","from":9007199254740992,"to":9007199254740993}]`,
		`"inputSchema":{"properties":{"a/b":true},"required":["x"]}`: `[{"path":"/title","from":"A"},` +
			`{"path":"/inputSchema/properties/a~1b","from":{"maximum":9007199254740992},"to":true},{"path":"/inputSchema/required","to":["x"]}]`,
	} {
		if got := string(rawjson.Encode(Differences(from, tool(members)))); got != want {
			t.Errorf("to %s:\n got %s\nwant %s", members, got, want)
		}
	}
}
