package projections

import (
	"time"

	"sitehub/events"
)

// TagSite is a site that a tag call will come to.
type TagSite struct{ ID, Label, DisplayName string }

// TagPlan is the sites of a tag call, in order.
type TagPlan struct {
	Tag      string
	Sites    []TagSite
	Note     string
	Settings events.Settings
}

// PlanTag lists the sites that carry a tag and where the caller holds the MCP
// grant, starting at the label from.
func (s *State) PlanTag(caller Caller, tag, from string, now time.Time) (TagPlan, *Refusal) {
	if refusal := s.mayCallMany(caller, "Tag '"+Clip(tag)+"'", now); refusal != nil {
		return TagPlan{}, refusal
	}
	name, exists := s.Tag(tag)
	if !exists {
		return TagPlan{}, noSuchTag(tag)
	}
	plan := TagPlan{Tag: name, Settings: s.Settings}
	scope := s.ScopeOf(caller.Person.ID)
	for site := range s.Select(Selector{Scope: scope, Tag: name, From: from}) {
		plan.Sites = append(plan.Sites, TagSite{site.ID, site.Name, site.DisplayName})
	}
	switch {
	case len(plan.Sites) > 0:
	case !s.Any(Selector{Scope: scope}):
		plan.Note = NoGrantNote
	case from == "":
		plan.Note = "None of the sites where your role holds the MCP grant carries this tag, so the tool ran nowhere."
	}
	return plan, nil
}
