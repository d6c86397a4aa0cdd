package interop

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/testkit/awkward"
	"sitehub/internal/wire/tooldef"
	"sitehub/test/rig"
)

//go:embed listing.mjs
var listingScript string

type judgedCall struct {
	Name      string        `json:"name"`
	Arguments rawjson.Value `json:"arguments"`
	Valid     bool          `json:"valid"`
}

func TestAStrictValidatorAcceptsTheWholeListing(t *testing.T) {
	t.Parallel()
	rig.NodePackages(t)
	server := rig.NewScripted(t, rig.Older)
	for _, schema := range awkward.Schemas {
		definition := fmt.Sprintf(`{"name":"odd.%s","inputSchema":%s,"annotations":{"readOnlyHint":true}}`, schema.Name, schema.JSON)
		server.Define(definition, func(c *rig.ScriptedCall) string { return rig.Text(string(c.Params.Get("arguments"))) })
	}
	hub := rig.NewHub(t)
	hub.NewSite("lab", server.Settings())
	awaitServer(t, hub.NewSite("real", settingsFor(target{Command: npmProgram(t, "server-everything", "stdio")})))
	client := startAssistant(t, target{Library: "sdk", URL: hub.URL + "/mcp", Token: hub.Token("ana", events.ReadWrite)})
	list := rig.Decode[map[string][]rawjson.Value](t, client.do(`{}`).Result)["tools"]

	descriptions := map[string]string{}
	for _, tool := range list {
		members, _ := rawjson.ParseObject(tool)
		descriptions[members.Text("name")] = members.Text("description")
	}
	if descriptions["echo"] == "" {
		t.Fatal("the real server's tools are not listed")
	}
	var calls []judgedCall
	for _, schema := range awkward.Schemas {
		name := tooldef.ListedName("odd." + schema.Name)
		for _, own := range slices.Concat(schema.Valid, schema.Invalid) {
			call := judgedCall{name, asDescribed(own, descriptions[name]), slices.Contains(schema.Valid, own)}
			calls = append(calls, call)
			if !call.Valid {
				continue
			}
			if got := client.call(name, string(call.Arguments)).tool.Text(); got != own {
				t.Errorf("%s was sent %s, and got %s", name, call.Arguments, got)
			}
		}
	}

	validator := rig.NodeScript(t, listingScript)
	validator.Stdin = bytes.NewReader(rawjson.Object{}.With("tools", rawjson.Array(list)).With("calls", rawjson.Encode(calls)).JSON())
	if problems := strings.TrimSpace(rig.Must(t, validator)); problems != "" {
		t.Error(problems)
	}
}

var describedAlias = regexp.MustCompile("`([^`]+)` as `([^`]+)`")

// asDescribed gives a server's own arguments the names that a listed description tells an assistant to use.
func asDescribed(own, description string) rawjson.Value {
	arguments, _ := rawjson.ParseObject([]byte(own))
	for _, match := range describedAlias.FindAllStringSubmatch(description, -1) {
		arguments = arguments.Renamed(match[1], match[2])
	}
	return arguments.With("site", rawjson.String("lab")).JSON()
}
