package projections

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/internal/rawjson"
)

// A Difference is one place where two variants of a tool differ.
type Difference struct {
	// Path is a JSON Pointer into the definition, or "class" for how the site classes it.
	Path string        `json:"path"`
	From rawjson.Value `json:"from,omitzero"`
	To   rawjson.Value `json:"to,omitzero"`
}

// Class says in words how a site classes the tool, such as "write, confirm".
func (t Tool) Class() string {
	words := []string{"write"}
	if t.ReadOnly {
		words[0] = "read"
	}
	if t.Confirm {
		words = append(words, "confirm")
	}
	if t.Asks {
		words = append(words, "asks")
	}
	if t.Whole {
		words = append(words, "whole")
	}
	return strings.Join(words, ", ")
}

// Differences returns what would make from into to. There are none if they
// differ only in the order of their members or the escapes in their strings.
func Differences(from, to Tool) (found []Difference) {
	if from.Class() != to.Class() {
		found = append(found, Difference{"class", rawjson.String(from.Class()), rawjson.String(to.Class())})
	}
	return appendDifferences(found, "", from.JSON(), to.JSON())
}

func appendDifferences(found []Difference, at jsontext.Pointer, from, to rawjson.Value) []Difference {
	if from.Kind() != '{' || to.Kind() != '{' {
		if !bytes.Equal(rawjson.Canonical(from), rawjson.Canonical(to)) {
			found = append(found, Difference{string(at), from, to})
		}
		return found
	}
	// The catalog holds only valid definitions.
	before, _ := rawjson.ParseObject(from)
	after, _ := rawjson.ParseObject(to)
	added := map[string]rawjson.Value{}
	for _, m := range after {
		added[m.Name] = m.Value
	}
	for _, m := range before {
		found = appendDifferences(found, at.AppendToken(m.Name), m.Value, added[m.Name])
		delete(added, m.Name)
	}
	for _, m := range after {
		if added[m.Name] != nil {
			found = append(found, Difference{Path: string(at.AppendToken(m.Name)), To: m.Value})
		}
	}
	return found
}
