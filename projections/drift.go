package projections

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"sitehub/events"
)

// usable reports whether a tool may be listed and called.
func (s *State) usable(tool Tool) bool {
	return !s.Settings.ApproveToolChanges || s.approved[tool.ToolsetEntry]
}

// approveWhatSitesHold runs when approveToolChanges is turned on, which is to
// stop changes and not the fleet.
func (s *State) approveWhatSitesHold() {
	for toolset := range s.holders() {
		for _, tool := range s.toolsIn(toolset) {
			s.approved[tool.ToolsetEntry] = true
		}
	}
}

// holders returns the labels of the sites that last reported each toolset.
func (s *State) holders() map[string][]string {
	holders := map[string][]string{}
	for _, site := range s.sites {
		if site.Report != nil {
			holders[site.Report.Toolset] = append(holders[site.Report.Toolset], site.Name)
		}
	}
	return holders
}

// A Variant is one definition and class that a tool has, or once had, in the fleet.
type Variant struct {
	Tool
	Sites     []string // the labels of those that hold it now, in order
	FirstSeen time.Time
	Approved  bool
	Usable    bool // approved, or in no need of it
}

// Variants returns each tool's variants, by its name. The first is the one to
// compare the others with: of those that are usable, the one that most sites hold.
func (s *State) Variants() map[string][]Variant {
	sites := map[Tool][]string{}
	for toolset, labels := range s.holders() {
		for _, tool := range s.toolsIn(toolset) {
			sites[tool] = append(sites[tool], labels...)
		}
	}
	byName := map[string][]Variant{}
	for _, kept := range s.variants {
		tool := kept.tool
		slices.Sort(sites[tool])
		byName[tool.Name()] = append(byName[tool.Name()], Variant{tool, sites[tool], kept.firstSeen, s.approved[tool.ToolsetEntry], s.usable(tool)})
	}
	for _, variants := range byName {
		slices.SortFunc(variants, func(a, b Variant) int {
			switch {
			case a.Usable && !b.Usable:
				return -1
			case b.Usable && !a.Usable:
				return 1
			}
			return cmp.Or(cmp.Compare(len(b.Sites), len(a.Sites)), b.FirstSeen.Compare(a.FirstSeen), compareTools(b.Tool, a.Tool))
		})
	}
	return byName
}

// ToolsWithID returns every variant, past or present, whose ID starts with prefix.
func (s *State) ToolsWithID(prefix string) (found []Tool) {
	for _, kept := range s.variants {
		if strings.HasPrefix(kept.tool.ID(), prefix) {
			found = append(found, kept.tool)
		}
	}
	return found
}

// Approved reports whether a variant has been approved.
func (s *State) Approved(tool Tool) bool { return s.approved[tool.ToolsetEntry] }

// maxToolChanges keeps a site that flaps between large toolsets from filling the log.
const maxToolChanges = 20

// ToolChanges returns the event that says how a toolset differs from the one
// that a site last reported, or none for its first report or an equal one.
func (s *State) ToolChanges(siteID, toolset string) []events.Body {
	site := s.SiteByID(siteID)
	if site == nil || site.Report == nil || site.Report.Toolset == toolset || !s.HasToolset(toolset) {
		return nil
	}
	before, after := s.toolsOf(site), s.toolsIn(toolset)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	changed := events.ToolsChanged{Site: site.Ref}
	for _, name := range slices.Compact(names) {
		switch from, to := before[name].ToolsetEntry, after[name].ToolsetEntry; {
		case from == to:
		case len(changed.Changes) == maxToolChanges:
			changed.More++
		default:
			changed.Changes = append(changed.Changes, events.ToolChange{Tool: name, From: from, To: to})
		}
	}
	if len(changed.Changes) == 0 {
		return nil
	}
	return []events.Body{changed}
}
