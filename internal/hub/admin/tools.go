package admin

import (
	"maps"
	"slices"
	"time"

	"sitehub/internal/hub/ledger"
	"sitehub/internal/legible"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// The statuses of a definition.
const (
	InUse    = "in use"   // sites hold it, and it is listed and callable
	Waiting  = "waiting"  // sites hold it, and it needs approval
	Approved = "approved" // no site holds it now, and one that did could use it
	Past     = "past"     // no site holds it now
)

// maxPast is how many definitions that no site holds are shown of one tool.
const maxPast = 5

// ToolView is one tool of the catalog.
type ToolView struct {
	Name        string   `json:"name"`
	Sites       int      `json:"sites"`
	Definitions int      `json:"definitions"` // that sites hold; more than one is drift
	Waiting     []string `json:"waiting"`     // the ids of those that need approval
}

// ToolDetail is a tool's definitions. The first is the one that the others are compared with.
type ToolDetail struct {
	Name        string           `json:"name"`
	Definitions []DefinitionView `json:"definitions"`
}

// DefinitionView is a definition as some sites class it. Its JSON spells out
// the characters that a person would not see and an assistant would read.
type DefinitionView struct {
	ID          string                   `json:"id"`
	Hash        string                   `json:"hash"` // of the definition alone, as call events have it
	Class       string                   `json:"class"`
	Status      string                   `json:"status"`
	Approved    bool                     `json:"approved"`
	Sites       []string                 `json:"sites"`
	FirstSeen   time.Time                `json:"firstSeen"`
	Definition  rawjson.Value            `json:"definition"`
	Differences []projections.Difference `json:"differences"`
}

func statusOf(v projections.Variant) string {
	switch held := len(v.Sites) > 0; {
	case held && v.Usable:
		return InUse
	case held:
		return Waiting
	case v.Approved:
		return Approved
	}
	return Past
}

// Tools lists the tools that sites hold, by name.
func (a *Admin) Tools() (views []ToolView) {
	byName := ledger.Get(a.Ledger, (*projections.State).Variants)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		view := ToolView{Name: name}
		for _, variant := range byName[name] {
			view.Sites, view.Definitions = view.Sites+len(variant.Sites), view.Definitions+min(1, len(variant.Sites))
			if statusOf(variant) == Waiting {
				view.Waiting = append(view.Waiting, variant.ID())
			}
		}
		if view.Sites > 0 {
			views = append(views, view)
		}
	}
	return views
}

// Tool returns a tool's definitions, who holds each, and how each differs from the first.
func (a *Admin) Tool(name string) (ToolDetail, error) {
	variants := ledger.Get(a.Ledger, (*projections.State).Variants)[name]
	if variants == nil {
		return ToolDetail{}, missing("tool", name)
	}
	detail, past := ToolDetail{Name: name}, 0
	for _, v := range variants {
		if statusOf(v) == Past {
			if past++; past > maxPast {
				continue
			}
		}
		differences := projections.Differences(variants[0].Tool, v.Tool)
		for i, d := range differences {
			differences[i] = projections.Difference{Path: legible.Line(d.Path), From: visible(d.From), To: visible(d.To)}
		}
		detail.Definitions = append(detail.Definitions, DefinitionView{
			v.ID(), v.Definition, v.Class(), statusOf(v), v.Approved, v.Sites, v.FirstSeen, visible(v.JSON()), differences,
		})
	}
	return detail, nil
}

// visible escapes the characters of compact JSON that show as nothing.
func visible(text []byte) []byte {
	if len(text) == 0 {
		return nil // one side of a difference may be absent
	}
	return []byte(legible.Line(string(text)))
}
