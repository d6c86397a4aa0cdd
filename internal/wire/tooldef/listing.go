package tooldef

import (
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

// HeaderHint is the schema keyword by which a server asks to have an argument repeated in an HTTP header.
const HeaderHint = "x-mcp-header"

// Class is what a listing shows of how a site treats a tool.
type Class struct {
	ReadOnly bool
	TakesTag bool
}

// Listing returns the definition that the hub lists: the site's own in a form that assistants accept, with the
// hub's arguments added. It has no outputSchema, which tag answers and cut answers would break, and offers no tasks.
func (d *Definition) Listing(class Class) rawjson.Value {
	tool, _ := readMembers(d.JSON) // Read has checked it
	tool = tool.Without("outputSchema", "execution").With("name", rawjson.String(ListedName(d.Name)))
	if annotations := listedAnnotations(tool.Object("annotations"), class); annotations != nil {
		tool = tool.With("annotations", annotations.JSON())
	}
	if tool.Get("icons") != nil {
		tool = tool.With("icons", listedIcons(tool.Get("icons")))
	}
	if tool.Get("_meta") != nil {
		tool = tool.With("_meta", withoutUI(tool.Get("_meta")))
	}
	return withoutNulls(tool).
		With("description", rawjson.String(d.listedDescription(class))).
		With("inputSchema", d.listedSchema(class)).
		JSON()
}

func (d *Definition) listedDescription(class Class) string {
	paragraphs := []string{strings.TrimSpace(d.Description), d.input.notes, siteSentence}
	if class.TakesTag {
		paragraphs[2] = tagSentence
	}
	if ListedName(d.Name) != d.Name {
		paragraphs[2] += " Its name there is `" + d.Name + "`."
	}
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}

func (d *Definition) listedSchema(class Class) rawjson.Value {
	schema, _ := rawjson.ParseObject(d.input.schema)
	properties := schema.Object("properties").With(Site, rawjson.Value(siteSchema))
	if class.TakesTag {
		properties = properties.With(Tag, rawjson.Value(tagSchema)).With(SiteCursor, rawjson.Value(cursorSchema))
	} else {
		schema = schema.With("required", rawjson.Encode(append(namesOf(schema.Get("required")), Site)))
	}
	return schema.With("properties", properties.JSON()).JSON()
}

// listedAnnotations has the site's word on whether the tool only reads, since assistants ask the person less for one that does.
func listedAnnotations(own rawjson.Object, class Class) rawjson.Object {
	annotations := withoutNulls(own)
	if annotations.IsTrue("readOnlyHint") != class.ReadOnly {
		annotations = annotations.With("readOnlyHint", rawjson.Encode(class.ReadOnly))
	}
	if class.ReadOnly && annotations.IsTrue("destructiveHint") {
		annotations = annotations.With("destructiveHint", rawjson.Encode(false))
	}
	return annotations
}

func listedIcons(own rawjson.Value) rawjson.Value {
	var icons []rawjson.Value
	for _, item := range itemsOf(own) {
		icon, _ := rawjson.ParseObject(item)
		if !isUI(icon.Get("src")) {
			icons = append(icons, withoutNulls(icon).JSON())
		}
	}
	return rawjson.Array(icons)
}

// withoutUI removes each ui:// address, under whatever name, since an assistant would ask the hub for that resource.
// It returns nil if nothing else was there.
func withoutUI(value rawjson.Value) rawjson.Value {
	if isUI(value) {
		return nil
	}
	if members, _ := rawjson.ParseObject(value); len(members) > 0 {
		for i := range members {
			members[i].Value = withoutUI(members[i].Value)
		}
		members = slices.DeleteFunc(members, func(m rawjson.Member) bool { return m.Value == nil })
		if len(members) == 0 {
			return nil
		}
		return members.JSON()
	}
	if items := itemsOf(value); len(items) > 0 {
		for i := range items {
			items[i] = withoutUI(items[i])
		}
		return rawjson.Array(slices.DeleteFunc(items, func(item rawjson.Value) bool { return item == nil }))
	}
	return value
}

func isUI(value rawjson.Value) bool {
	text, _ := rawjson.Text(value)
	return strings.HasPrefix(strings.ToLower(text), "ui://")
}

// withoutNulls drops members that a server wrote as null for "absent".
func withoutNulls(object rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(slices.Clone(object), func(m rawjson.Member) bool { return rawjson.IsAbsent(m.Value) })
}
