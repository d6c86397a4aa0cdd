package field

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/events"
	"sitehub/test/rig"
)

// library starts a server with a prompt, a template, and text resources whose URIs start with its name.
func library(t *testing.T, name string, stateless bool, resources int) string {
	server := mcp.NewServer(&mcp.Implementation{Name: name}, &mcp.ServerOptions{PageSize: 50})
	read := func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		content := &mcp.ResourceContents{URI: request.Params.URI, Text: "the text of " + request.Params.URI}
		switch {
		case strings.HasSuffix(content.URI, "long"):
			content.Text = strings.Repeat("long ", 100_000)
		case strings.HasSuffix(content.URI, "picture"):
			content = &mcp.ResourceContents{URI: content.URI, Blob: []byte("PNG")}
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{content}}, nil
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "any", URITemplate: name + "://any/{id}"}, read)
	for i := range resources {
		server.AddResource(&mcp.Resource{Name: "page", URI: fmt.Sprint(name, "://", i), Description: strings.Repeat("words ", 200)}, read)
	}
	server.AddPrompt(&mcp.Prompt{Name: name + "_brief"}, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		text := &mcp.TextContent{Text: "Brief " + request.Params.Arguments["who"]}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: text}}}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	t.Cleanup(web.Close)
	return web.URL
}

func TestResourcesAndPromptsAreReadToolsOnceTheyAreTurnedOn(t *testing.T) {
	t.Parallel()
	books, maps := library(t, "books", true, 200), library(t, "maps", false, 1)
	settings := func(forBooks, forMaps string) string {
		return fmt.Sprintf("servers: {books: {url: %q, %s}, maps: {url: %q, %s}}\n", books, forBooks, maps, forMaps) + rig.MapOperators
	}
	hub := rig.NewHub(t)
	site := hub.NewSite("lab", settings("", ""))
	ana := hub.Connect(hub.Token("ana", events.ReadOnly), false)
	refused(t, ana.Call("list_resources", atLab), events.NotFound)
	rig.Contains(t, rig.Must(t, site.Command("check")), `server "books" has resources; set `+"`resources: true`", "`prompts: true`")

	site.Edit(settings("resources: true, prompts: true", "resources: true"))
	rig.Eventually(t, "the tools are listed", func() bool { return listed(t, ana.Session)["get_prompt"] != nil })
	at := func(arguments string) string { return `{"site":"lab",` + arguments + `}` }

	t.Run("every server's are listed, in pages that fit the Read Cap", func(t *testing.T) {
		type entry struct {
			Server string `json:"server"`
		}
		type page struct {
			Resources []entry `json:"resources"`
			Templates []entry `json:"resourceTemplates"`
			Next      string  `json:"nextCursor"`
		}
		counts := map[string]int{}
		for cursor := "0"; cursor != ""; counts["pages"]++ {
			got := rig.Structured[page](ana, "list_resources", at(`"cursor":"`+cursor+`"`))
			for _, e := range append(got.Resources, got.Templates...) {
				counts[e.Server]++
			}
			cursor = got.Next
		}
		if counts["books"] != 201 || counts["maps"] != 2 || counts["pages"] < 2 {
			t.Errorf("got %v", counts)
		}
	})
	t.Run("a resource is read from the server that has it", func(t *testing.T) {
		answers(t, ana.Call("read_resource", at(`"uri":"books://7"`)), "the text of books://7")
		answers(t, ana.Call("read_resource", at(`"uri":"maps://any/east"`)), "the text of maps://any/east")
		rig.Contains(t, ana.Call("read_resource", `{"tag":"East","uri":"maps://0"}`).Text(), "the text of maps://0")
		rig.Contains(t, string(ana.Call("read_resource", at(`"uri":"maps://any/picture"`)).Raw), `"type":"resource"`, `"blob":"UE5H"`)
		rig.Contains(t, ana.Call("read_resource", at(`"uri":"books://any/long"`)).Text(), "long long", "was cut to fit")
		rig.Contains(t, ana.Call("read_resource", at(`"uri":"maps://0","server":"books"`)).Text(), "not found")
	})
	t.Run("prompts come only from the servers that have them turned on", func(t *testing.T) {
		rig.Contains(t, ana.Call("get_prompt", at(`"name":"books_brief","arguments":{"who":"Zoë"}`)).Text(), "Brief Zoë")
		prompts := ana.Call("list_prompts", atLab).Text()
		if !strings.Contains(prompts, "books_brief") || strings.Contains(prompts, "maps") || !ana.Call("get_prompt", at(`"name":"maps_brief"`)).IsError {
			t.Errorf("got %s", prompts)
		}
	})
	t.Run("bad arguments are named", func(t *testing.T) {
		refused(t, ana.Call("read_resource", atLab), events.ValidationFailed, "uri is required")
		refused(t, ana.Call("read_resource", at(`"uri":7`)), events.ValidationFailed, "must be strings")
		refused(t, ana.Call("list_resources", at(`"cursor":"-1"`)), events.ValidationFailed, "cursor is not")
		refused(t, ana.Call("list_prompts", at(`"server":"maps"`)), events.ValidationFailed, "no server named 'maps'")
	})
}
