package help

import (
	"fmt"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
	"sitehub/internal/shell"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tooldef"
)

// Languages are those that Snippet writes.
var Languages = []string{"curl", "typescript", "go"}

// ExampleArguments gives a value for each required argument of an input schema, and the site if there is one.
func ExampleArguments(schema rawjson.Object, site string) rawjson.Value {
	var arguments rawjson.Object
	required, _ := rawjson.Decode[[]string](schema.Get("required")) // absent means none
	for _, name := range required {
		arguments = arguments.With(name, exampleValue(schema.Object("properties").Object(name)))
	}
	if site != "" {
		arguments = arguments.With(tooldef.Site, rawjson.String(site))
	}
	return rawjson.Compact(arguments.JSON())
}

func exampleValue(schema rawjson.Object) rawjson.Value {
	for _, keyword := range []string{"examples", "enum"} {
		if values, _ := rawjson.Decode[[]rawjson.Value](schema.Get(keyword)); len(values) > 0 {
			return values[0]
		}
	}
	if value := schema.Get("default"); value != nil {
		return value
	}
	byType := map[string]string{"integer": "1", "number": "1", "boolean": "false", "array": "[]", "object": "{}"}
	if value, ok := byType[schema.Text("type")]; ok {
		return rawjson.Value(value)
	}
	return rawjson.String("example")
}

// Snippet returns a program that calls a tool. A site wrote the names in
// arguments, so each language gets them only inside its own quoting.
func Snippet(language, url, tool string, arguments rawjson.Value) string {
	switch language {
	case "typescript":
		return fmt.Sprintf(typeScript, rawjson.String(url), rawjson.String(tool), arguments)
	case "go":
		return fmt.Sprintf(goProgram, strconv.Quote(url), strconv.Quote(tool), strconv.Quote(string(arguments)))
	}
	meta := rawjson.Object{{Name: mcpwire.MetaVersion, Value: rawjson.String(mcpwire.Stateless)}, {Name: mcpwire.MetaCapabilities, Value: rawjson.Value(`{}`)}}
	params := rawjson.Object{{Name: "name", Value: rawjson.String(tool)}, {Name: "arguments", Value: arguments}, {Name: "_meta", Value: meta.JSON()}}
	request := mcpwire.Message{ID: rawjson.Encode(1), Method: mcpwire.MethodCallTool, Params: params.JSON()}
	return fmt.Sprintf(curl, shell.Word(url), mcpwire.Stateless, shell.Word(mcpwire.HeaderName+": "+tool), shell.Word(strings.TrimSpace(string(request.Line()))))
}

const curl = `curl -sS %s \
  -H "Authorization: Bearer $HUB_TOKEN" \
  -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' \
  -H 'Mcp-Protocol-Version: %s' -H 'Mcp-Method: tools/call' -H %s \
  -d %s
`

const typeScript = `// npm install @modelcontextprotocol/sdk
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "example", version: "1.0.0" });
await client.connect(new StreamableHTTPClientTransport(new URL(%s), {
  requestInit: { headers: { Authorization: "Bearer " + process.env.HUB_TOKEN } },
}));
console.log(JSON.stringify(await client.callTool({ name: %s, arguments: %s })));
await client.close();
`

const goProgram = `package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type withToken struct{}

func (withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+os.Getenv("HUB_TOKEN"))
	return http.DefaultTransport.RoundTrip(r)
}

func main() {
	ctx := context.Background()
	hub := &mcp.StreamableClientTransport{Endpoint: %s, HTTPClient: &http.Client{Transport: withToken{}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1.0.0"}, nil).Connect(ctx, hub, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: %s, Arguments: json.RawMessage(%s)})
	if err != nil {
		log.Fatal(err)
	}
	json.NewEncoder(os.Stdout).Encode(result)
}
`
