package endpoint

import (
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/projections"
)

const runProperties = `"tool":{"type":"string","description":"A name from find_site_tools."},
	"arguments":{"type":"object","description":"As its inputSchema says, without site or tag."},
	"site":{"type":"string","description":"The label of the site to run at."}`

func init() {
	ownTools["run_read_tool"] = ownTool{
		title:       "Read at sites",
		description: "Runs a site tool that only reads, at one `site` or across a `tag`.",
		properties: `{` + runProperties + `,
			"tag":{"type":"string","description":"In place of site: every site with this tag, or \"All sites\"."},
			"siteCursor":{"type":"string","description":"With tag: the previous nextSiteCursor."}}`,
		required: []string{"tool"},
		carries:  events.ReadOnly,
	}
	ownTools["run_write_tool"] = ownTool{
		title:       "Change a site",
		description: "Runs a site tool that may change something, at one site.",
		properties:  `{` + runProperties + `}`,
		required:    []string{"tool", "site"},
		carries:     events.ReadWrite,
	}
}

// carriedCall returns the call that run_read_tool or run_write_tool stands for, as an assistant with the full list would send it.
func carriedCall(sent projections.Call, carries events.Access) (projections.Call, *projections.Refusal) {
	invalid := func(format string, args ...any) (projections.Call, *projections.Refusal) {
		return sent, projections.Unsent(events.ValidationFailed, format, args...)
	}
	call := projections.Call{Caller: sent.Caller, Tool: sent.Arguments.Text("tool"), OnlyReads: carries == events.ReadOnly}
	if projections.Key(call.Tool) == "" {
		return invalid("tool is required: the name of a site tool, as find_site_tools gives it.")
	}
	if arguments := sent.Arguments.Get("arguments"); !rawjson.IsAbsent(arguments) {
		var err error
		if call.Arguments, err = rawjson.ParseObject(arguments); err != nil {
			return invalid("arguments must be a JSON object that names each member once, and not text that holds one.")
		}
	}

	for _, member := range sent.Arguments.Without("tool", "arguments") {
		inner := call.Arguments.Get(member.Name)
		switch {
		case member.Name != tooldef.Site && member.Name != tooldef.Tag && member.Name != tooldef.SiteCursor:
			return invalid("%s has no argument '%s'; the tool's own go inside arguments.", sent.Tool, projections.Clip(member.Name))
		case isBlank(member.Value):
		case !isBlank(inner) && string(inner) != string(member.Value):
			return invalid("%s is given both inside arguments and beside them. A tool's own site argument is named toolSite.", member.Name)
		default:
			call.Arguments = call.Arguments.With(member.Name, member.Value)
		}
	}
	// A tool with a tag argument of its own would take the hub's for it.
	acrossTag := !isBlank(sent.Arguments.Get(tooldef.Tag)) || !isBlank(sent.Arguments.Get(tooldef.SiteCursor))
	if acrossTag && !isBlank(call.Arguments.Get(tooldef.Site)) {
		return invalid("Send site or tag, not both; siteCursor goes with tag.")
	}
	return call, nil
}

// isBlank reports whether an argument is one of the things that assistants send for none.
func isBlank(value rawjson.Value) bool {
	text, isText := rawjson.Text(value)
	return rawjson.IsAbsent(value) || isText && projections.Key(text) == ""
}
