package tooldef

import (
	"bytes"
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

const (
	siteSentence = "Runs at the site given as `site`; list_sites gives the labels."
	tagSentence  = "Runs at the site given as `site` (list_sites gives the labels), or at every site that carries `tag`; send one of the two."

	siteSchema   = `{"type":"string","description":"The label of the site to run at, as list_sites gives it."}`
	tagSchema    = `{"type":"string","description":"In place of site: run at every site that carries this tag. \"All sites\" reaches every site."}`
	cursorSchema = `{"type":"string","description":"With tag: the nextSiteCursor of the previous answer, to go on from the first site not reached."}`
)

// Listing returns the definition that the hub lists: the site's own with the
// hub's arguments added. It has no outputSchema, which tag answers and cut
// answers would break, and offers no tasks.
func (d *Definition) Listing(takesTag bool) rawjson.Value {
	tool, _ := rawjson.ParseObject(d.JSON) // Parse has checked it
	tool = withoutNulls(tool).Without("outputSchema", "execution")
	if annotations := tool.Object("annotations"); annotations != nil {
		tool = tool.With("annotations", withoutNulls(annotations).JSON())
	}
	if icons, err := rawjson.Decode[[]rawjson.Value](tool.Get("icons")); err == nil {
		for i := range icons {
			icon, _ := rawjson.ParseObject(icons[i])
			icons[i] = withoutNulls(icon).JSON()
		}
		tool = tool.With("icons", rawjson.Encode(icons))
	}
	sentence := siteSentence
	if takesTag {
		sentence = tagSentence
	}
	return tool.
		With("description", rawjson.String(strings.TrimSpace(d.Description+"\n\n"+sentence))).
		With("inputSchema", listedSchema(tool.Get("inputSchema"), takesTag)).
		JSON()
}

func listedSchema(own rawjson.Value, takesTag bool) rawjson.Value {
	schema, _ := rawjson.ParseObject(withoutHeaderHints(own))
	properties := slices.Clone(schema.Object("properties").Renamed(Site, ToolSite))
	for i, property := range properties {
		// Clients accept only objects here, so spell out the boolean schemas.
		switch property.Value.Kind() {
		case 't':
			properties[i].Value = rawjson.Value(`{}`)
		case 'f':
			properties[i].Value = rawjson.Value(`{"not":{}}`)
		default:
		}
	}
	required, _ := rawjson.Decode[[]string](schema.Get("required")) // absent means none
	if i := slices.Index(required, Site); i >= 0 {
		required[i] = ToolSite
		required = slices.DeleteFunc(required, func(name string) bool { return name == Site }) // named twice
	}

	properties = properties.With(Site, rawjson.Value(siteSchema))
	if takesTag {
		properties = properties.With(Tag, rawjson.Value(tagSchema)).With(SiteCursor, rawjson.Value(cursorSchema))
	} else {
		required = append(required, Site)
	}
	schema = withoutNulls(schema).With("type", rawjson.String("object")).With("properties", properties.JSON())
	if len(required) > 0 {
		schema = schema.With("required", rawjson.Encode(required))
	}
	return schema.JSON()
}

// withoutNulls drops members that a server wrote as null for "absent".
func withoutNulls(object rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(slices.Clone(object), func(m rawjson.Member) bool { return rawjson.IsAbsent(m.Value) })
}

// HeaderHint is the schema keyword by which a server asks to have an argument
// repeated in an HTTP header.
const HeaderHint = "x-mcp-header"

// withoutHeaderHints removes HeaderHint throughout: it describes the hop from
// connector to server, not the one from assistant to hub.
func withoutHeaderHints(value rawjson.Value) rawjson.Value {
	if !bytes.Contains(value, []byte(HeaderHint)) {
		return value
	}
	if object, err := rawjson.ParseObject(value); err == nil {
		if object.Get(HeaderHint).Kind() == '"' {
			object = object.Without(HeaderHint)
		}
		for i := range object {
			object[i].Value = withoutHeaderHints(object[i].Value)
		}
		return object.JSON()
	}
	if items, err := rawjson.Decode[[]rawjson.Value](value); err == nil {
		for i := range items {
			items[i] = withoutHeaderHints(items[i])
		}
		return rawjson.Encode(items)
	}
	return value
}

// SiteArguments turns the arguments sent to the hub into those that the tool
// itself takes.
func (d *Definition) SiteArguments(arguments rawjson.Object) rawjson.Object {
	arguments = arguments.Without(Site)
	if !d.OwnTag {
		arguments = arguments.Without(Tag, SiteCursor)
	}
	if d.OwnSite {
		arguments = arguments.Renamed(ToolSite, Site)
	}
	return arguments
}
