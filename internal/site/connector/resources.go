package connector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
)

// The tools that give a site's resources and prompts. Each serves all the servers that have them turned on.
const (
	listResources = "list_resources"
	readResource  = "read_resource"
	listPrompts   = "list_prompts"
	getPrompt     = "get_prompt"
)

const (
	serverArgument = `"server":{"type":"string","description":"Only this one of the site's servers."}`
	cursorArgument = `"cursor":{"type":"string","description":"The nextCursor of the previous page."}`
)

// An offering is something besides tools that a server may have.
type offering struct {
	name        string // of the server's capability, and of its key in site.yaml
	isOn        func(siteconfig.Server) bool
	tools       string // for people
	definitions []string
}

var offerings = []offering{{
	name:  "resources",
	isOn:  func(settings siteconfig.Server) bool { return settings.Resources },
	tools: listResources + " and " + readResource,
	definitions: []string{
		`{"name":"list_resources","description":"Lists the resources and resource templates of the site's servers, for read_resource.",
		"inputSchema":{"type":"object","properties":{` + serverArgument + `,` + cursorArgument + `}},"annotations":{"readOnlyHint":true}}`,
		`{"name":"read_resource","description":"Reads one resource of the site's servers.",
		"inputSchema":{"type":"object","properties":{"uri":{"type":"string","description":"From list_resources, or a template filled in."},
		` + serverArgument + `},"required":["uri"]},"annotations":{"readOnlyHint":true}}`,
	},
}, {
	name:  "prompts",
	isOn:  func(settings siteconfig.Server) bool { return settings.Prompts },
	tools: listPrompts + " and " + getPrompt,
	definitions: []string{
		`{"name":"list_prompts","description":"Lists the prompts of the site's servers and their arguments, for get_prompt.",
		"inputSchema":{"type":"object","properties":{` + serverArgument + `,` + cursorArgument + `}},"annotations":{"readOnlyHint":true}}`,
		`{"name":"get_prompt","description":"Gives the messages of one prompt of the site's servers.",
		"inputSchema":{"type":"object","properties":{"name":{"type":"string","description":"From list_prompts."},
		"arguments":{"type":"object","additionalProperties":{"type":"string"},"description":"The prompt's own arguments."},
		` + serverArgument + `},"required":["name"]},"annotations":{"readOnlyHint":true}}`,
	},
}}

// offeringTools returns the tools for what the settings turn on.
func offeringTools(config *siteconfig.Config, servers []*server) (tools []*tool) {
	for _, kind := range offerings {
		sources := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return !kind.isOn(config.Servers[s.name]) })
		if len(sources) == 0 {
			continue
		}
		for _, definition := range kind.definitions {
			tools = append(tools, sharedTool(config, sources, rawjson.Value(definition)))
		}
	}
	return tools
}

// sharedTool is one tool for several servers. It leaves out those whose own rules
// keep it local, and takes the strictest class that the rules of the others give it.
func sharedTool(config *siteconfig.Config, servers []*server, definition rawjson.Value) *tool {
	var shared, local *tool
	for _, server := range servers {
		t := newTool(config, server.name, "", definition)
		if t.withheld != "" {
			local = t
			continue
		}
		shared = cmp.Or(shared, t)
		shared.Class = shared.Stricter(t.Class)
		shared.sources = append(shared.sources, server)
	}
	return cmp.Or(shared, local)
}

type offeringArguments struct {
	Server    string        `json:"server"`
	Cursor    string        `json:"cursor"`
	URI       string        `json:"uri"`
	Name      string        `json:"name"`
	Arguments rawjson.Value `json:"arguments"`
}

// invokeOffering runs one of the tools above.
func (c *call) invokeOffering(t *tool) (rawjson.Value, error) {
	arguments, err := rawjson.Decode[offeringArguments](c.arguments)
	if err != nil {
		return nil, invalid("server, cursor, uri and name must be strings")
	}
	sources := t.sources
	if arguments.Server != "" {
		sources = slices.DeleteFunc(slices.Clone(sources), func(s *server) bool { return s.name != arguments.Server })
	}
	request := c.request(t)
	switch {
	case len(sources) == 0:
		return nil, invalid("%s has no server named '%.100s'; leave server out to ask them all", t.name, arguments.Server)
	case t.name == listResources:
		return c.list(sources, request.Meta, arguments.Cursor, mcpclient.ResourceTemplates, mcpclient.Resources)
	case t.name == listPrompts:
		return c.list(sources, request.Meta, arguments.Cursor, mcpclient.Prompts)
	case t.name == readResource:
		request.Name = arguments.URI
		return c.readResource(sources, request)
	}
	request.Name = arguments.Name
	request.Arguments = arguments.Arguments
	return c.getPrompt(sources, request)
}

// maxEntries is how much of one list of one server is read.
const maxEntries = 10_000

// A listEntry is a resource, template or prompt, with the name of its server added.
type listEntry struct {
	list mcpclient.List
	json rawjson.Value
}

// list answers with the page of the servers' lists that starts at cursor and fits the Read Cap.
func (c *call) list(sources []*server, meta rawjson.Object, cursor string, lists ...mcpclient.List) (rawjson.Value, error) {
	from, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || from < 0 {
		return nil, invalid("cursor is not a nextCursor that this tool gave")
	}
	var entries []listEntry
	var notes []string
	var failures []error
	for _, source := range sources {
		found, partial, err := c.entriesOf(source, meta, lists)
		entries = append(entries, found...)
		if err != nil {
			failures = append(failures, err)
			notes = append(notes, fmt.Sprintf("Server '%s' is left out: %.300v.", source.name, err))
		} else if partial {
			notes = append(notes, fmt.Sprintf("Server '%s' may have more: its list repeats, or is past %d entries.", source.name, maxEntries))
		}
	}
	if len(failures) == len(sources) {
		return nil, failures[0]
	}

	var answer rawjson.Object
	if len(notes) > 0 {
		answer = answer.With("note", rawjson.String(strings.Join(notes, " ")))
	}
	rest := entries[min(from, len(entries)):]
	page := rest[:fitting(rest, c.statement.ReadCap)]
	if len(page) < len(rest) {
		answer = answer.With("nextCursor", rawjson.String(strconv.Itoa(from+len(page))))
	}
	byList := map[mcpclient.List][]rawjson.Value{}
	for _, entry := range page {
		byList[entry.list] = append(byList[entry.list], entry.json)
	}
	for _, list := range lists {
		answer = answer.With(list.Member, rawjson.Array(byList[list]))
	}
	return mcpwire.Structured(answer.JSON()).JSON(), nil
}

func (c *call) entriesOf(source *server, meta rawjson.Object, lists []mcpclient.List) (entries []listEntry, partial bool, _ error) {
	session, err := source.session(c.ctx)
	if err != nil {
		return nil, false, err
	}
	for _, list := range lists {
		found, err := session.List(c.ctx, list, meta, maxEntries)
		if err != nil && !errors.Is(err, mcpclient.ErrEndlessList) {
			return nil, false, err
		}
		partial = partial || err != nil || len(found) > maxEntries
		for _, raw := range found {
			if members, err := rawjson.ParseObject(raw); err == nil {
				entries = append(entries, listEntry{list, members.With("server", rawjson.String(source.name)).JSON()})
			}
		}
	}
	return entries, partial, nil
}

// fitting returns how many entries fit the Read Cap, and at least one. An answer holds each as JSON and as text.
func fitting(entries []listEntry, readCap int) int {
	room := readCap * 3 / 4 // the rest is for the note and the envelope
	for i, entry := range entries {
		room -= len(entry.json) + len(rawjson.String(string(entry.json)))
		if room < 0 {
			return max(i, 1)
		}
	}
	return len(entries)
}

// A fetch is a Session's way to ask for one resource or prompt.
type fetch func(*mcpclient.Session) (rawjson.Value, error)

// firstAnswer asks each server in turn until one has the thing. If none has, a
// server that could not be asked matters more than one that said no.
func (c *call) firstAnswer(sources []*server, from fetch) (rawjson.Object, error) {
	var refused, failed error
	for _, source := range sources {
		var result rawjson.Value
		session, err := source.session(c.ctx)
		if err == nil {
			result, err = from(session)
		}
		if err == nil {
			return rawjson.ParseObject(result)
		}
		if _, said := errors.AsType[*mcpwire.Error](err); said {
			refused = cmp.Or(refused, err)
			continue
		}
		if !errors.Is(err, mcpclient.ErrUnsent) {
			return nil, err
		}
		failed = cmp.Or(failed, err)
	}
	return nil, cmp.Or(failed, refused)
}

// readResource gives text as text blocks, which the Read Cap can cut, and anything else as embedded resources.
func (c *call) readResource(sources []*server, request mcpclient.Call) (rawjson.Value, error) {
	if request.Name == "" {
		return nil, invalid("uri is required; %s gives the URIs", listResources)
	}
	result, err := c.firstAnswer(sources, func(s *mcpclient.Session) (rawjson.Value, error) { return s.ReadResource(c.ctx, request) })
	if err != nil {
		return nil, err
	}
	contents, err := rawjson.Decode[[]rawjson.Value](result.Get("contents"))
	if err != nil {
		return nil, errors.New("its server's answer has no list of contents")
	}
	blocks := make([]rawjson.Value, len(contents))
	for i, content := range contents {
		block := rawjson.Object{{Name: "type", Value: rawjson.String("resource")}, {Name: "resource", Value: content}}
		if members, _ := rawjson.ParseObject(content); members.Get("text").Kind() == '"' {
			block = rawjson.Object{
				{Name: "type", Value: rawjson.String("text")},
				{Name: "text", Value: members.Get("text")},
				{Name: "_meta", Value: rawjson.Object{{Name: "sitehub/resource", Value: members.Without("text").JSON()}}.JSON()},
			}
		}
		blocks[i] = block.JSON()
	}
	return rawjson.Object{{Name: "content", Value: rawjson.Array(blocks)}}.JSON(), nil
}

func (c *call) getPrompt(sources []*server, request mcpclient.Call) (rawjson.Value, error) {
	if rawjson.IsAbsent(request.Arguments) {
		request.Arguments = rawjson.Value(`{}`)
	}
	if request.Name == "" || request.Arguments.Kind() != '{' {
		return nil, invalid("name is required, and arguments must be an object; %s gives both", listPrompts)
	}
	result, err := c.firstAnswer(sources, func(s *mcpclient.Session) (rawjson.Value, error) { return s.GetPrompt(c.ctx, request) })
	if err != nil {
		return nil, err
	}
	return mcpwire.Structured(result.Without("_meta", "resultType").JSON()).JSON(), nil
}
