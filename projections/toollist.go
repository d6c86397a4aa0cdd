package projections

import (
	"cmp"
	"maps"
	"slices"

	"sitehub/events"
)

// A ToolList is the site tools that one role has, one per name.
type ToolList map[string]Tool

// Tools returns the tools at the sites where role holds the MCP grant, less those that its rules always deny. Where
// sites differ it has the form that most of them hold. Keep the result until
// the role's ToolsVersion changes.
func (s *State) Tools(role *Role) ToolList {
	list := ToolList{}
	if role == nil {
		return list
	}
	votes := map[Tool]int{}
	for toolset, sites := range role.holders {
		for _, tool := range s.toolsIn(toolset) {
			if s.offers(role, toolset, tool) {
				votes[tool] += sites
			}
		}
	}
	for _, tool := range fewestVotesFirst(votes) {
		list[tool.Name()] = tool // the last written has the most votes
	}
	return list
}

// ListedTool returns the tool that the role's ToolList has under a name, without making the list.
func (s *State) ListedTool(role *Role, name string) (Tool, bool) {
	if role == nil {
		return Tool{}, false
	}
	votes := map[Tool]int{}
	for toolset, sites := range role.holders {
		if tool, has := s.toolsIn(toolset)[name]; has && s.offers(role, toolset, tool) {
			votes[tool] += sites
		}
	}
	if len(votes) == 0 {
		return Tool{}, false
	}
	return fewestVotesFirst(votes)[len(votes)-1], true
}

func fewestVotesFirst(votes map[Tool]int) []Tool {
	return slices.SortedFunc(maps.Keys(votes), func(a, b Tool) int {
		return cmp.Or(cmp.Compare(votes[a], votes[b]), compareTools(a, b))
	})
}

// compareTools breaks a tie the same way every time, toward the form that allows most.
func compareTools(a, b Tool) int {
	rank := func(t Tool) (n int) {
		for _, allows := range []bool{t.ReadOnly, !t.Confirm, !t.Asks, !t.Whole} {
			if n *= 2; allows {
				n++
			}
		}
		return n
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Definition, b.Definition))
}

// For returns the tools that an access covers, by name.
func (l ToolList) For(access events.Access) []Tool {
	return slices.DeleteFunc(inKeyOrder(l), func(t Tool) bool { return !t.coveredBy(access) })
}

// SiteWith returns the label of a person's first site that could run a tool now, or "".
func (s *State) SiteWith(personID, tool string) string {
	role := s.RoleOf(personID)
	for site := range s.Select(Selector{Scope: role.Scope()}) {
		own, has := s.toolsOf(site)[tool]
		if has && s.offers(role, site.Report.Toolset, own) && site.Connected() && site.Reason(role.Name) == "" {
			return site.Name
		}
	}
	return ""
}

// ToolsVersion changes whenever the role's ToolList may have. A nil role's never does.
func (r *Role) ToolsVersion() uint64 {
	if r == nil {
		return 0
	}
	return r.toolsVersion
}

// catalogChanged notes a change that can touch any role's tools.
func (s *State) catalogChanged() {
	s.toolsVersion++
	for _, role := range s.roles {
		role.toolsVersion++
	}
}

// setReport replaces a site's report, and moves the site to its new toolset in each role's count.
func (s *State) setReport(site *Site, report *events.Report) {
	if site.Report != nil && report != nil && site.Report.Toolset == report.Toolset {
		site.Report = report
		return
	}
	s.toolsVersion++
	s.countHolder(site, -1)
	s.noteUse(site.Report)
	site.Report = report
	s.noteUse(site.Report)
	s.countHolder(site, +1)
}

// countHolder adds a site to the count of each role that covers it, or takes it out.
func (s *State) countHolder(site *Site, change int) {
	if site.Report == nil {
		return
	}
	for _, role := range s.roles {
		if role.Covers(site) {
			role.countHolder(site, change)
		}
	}
}

// countUngranted does the same for the sites that a grant is about to give a role, or has just taken from it.
func (s *State) countUngranted(role *Role, tag string, change int) {
	for _, site := range s.carrying(tag) {
		if site.Report != nil && !role.Covers(site) {
			role.countHolder(site, change)
		}
	}
}

func (r *Role) countHolder(site *Site, change int) {
	toolset := site.Report.Toolset
	r.toolsVersion++
	r.holders[toolset] += change
	if r.holders[toolset] == 0 {
		delete(r.holders, toolset)
	}
}
