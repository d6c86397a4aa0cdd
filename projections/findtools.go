package projections

import (
	"cmp"
	"iter"
	"slices"

	"sitehub/events"
)

// sampleSites is how many of the sites that hold a tool are named.
const sampleSites = 5

// A HeldTool is one definition and class of a tool, and those of a person's sites that hold it.
type HeldTool struct {
	Tool
	SiteCount int
	Labels    []string // of the first few
	// Instructions are those of the tool's server, at the site asked about or else at the first that has any.
	Instructions string
}

// shownIn yields the tools of a toolset that someone with a role and an access may learn of.
func (s *State) shownIn(toolset string, role *Role, access events.Access) iter.Seq[Tool] {
	return func(yield func(Tool) bool) {
		for _, tool := range s.toolsIn(toolset) {
			if tool.coveredBy(access) && s.offers(role, toolset, tool) && !yield(tool) {
				return
			}
		}
	}
}

// HeldTools returns each distinct tool at a caller's sites, by name and then with the most sites first.
// A label keeps only those that one site holds.
func (s *State) HeldTools(caller Caller, label string) ([]HeldTool, *Refusal) {
	scope := s.ScopeOf(caller.Person.ID)
	groups := s.byToolset(scope)
	held := map[Tool]*HeldTool{}
	if label != "" {
		site := s.Site(label)
		if !scope.Has(site) {
			return nil, noSuchSite(label)
		}
		if site.Report == nil {
			return nil, nil
		}
		for tool := range s.shownIn(site.Report.Toolset, scope.role, caller.Access) {
			held[tool] = &HeldTool{Tool: tool, Instructions: s.instructionsFor(tool, site.Report.Toolset)}
		}
	}

	for _, group := range groups {
		for tool := range s.shownIn(group.toolset, scope.role, caller.Access) {
			if label == "" && held[tool] == nil {
				held[tool] = &HeldTool{Tool: tool}
			}
			found := held[tool]
			if found == nil {
				continue
			}
			found.SiteCount += group.count
			found.Labels = firstLabels(found.Labels, group.labels)
			if label == "" && found.Instructions == "" {
				found.Instructions = s.instructionsFor(tool, group.toolset)
			}
		}
	}

	tools := make([]HeldTool, 0, len(held))
	for _, tool := range held {
		tools = append(tools, *tool)
	}
	slices.SortFunc(tools, func(a, b HeldTool) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(b.SiteCount, a.SiteCount), compareTools(b.Tool, a.Tool))
	})
	return tools, nil
}

// SitesWith counts the caller's sites that have a tool, in a form that their access covers, and names the first few.
func (s *State) SitesWith(caller Caller, name string) (count int, labels []string) {
	role := s.RoleOf(caller.Person.ID)
	for _, group := range s.byToolset(role.Scope()) {
		tool, has := s.toolsIn(group.toolset)[name]
		if has && s.offers(role, group.toolset, tool) && tool.coveredBy(caller.Access) {
			count += group.count
			labels = firstLabels(labels, group.labels)
		}
	}
	return count, labels
}

// Differing returns the names of the tools that a role's sites hold in several forms that an access covers.
func (s *State) Differing(role *Role, access events.Access) map[string]bool {
	if role == nil {
		return nil
	}
	differing := map[string]bool{}
	seen := map[string]Tool{}
	for toolset := range role.holders {
		for tool := range s.shownIn(toolset, role, access) {
			first, known := seen[tool.Name()]
			if !known {
				seen[tool.Name()] = tool
			} else if first != tool {
				differing[tool.Name()] = true
			}
		}
	}
	return differing
}

// A toolsetGroup is the sites of a scope that last reported one toolset.
type toolsetGroup struct {
	toolset string
	count   int
	labels  []string // of the first few
}

// byToolset returns the groups in the order of their first labels.
func (s *State) byToolset(scope Scope) (groups []*toolsetGroup) {
	byHash := map[string]*toolsetGroup{}
	for site := range s.Select(Selector{Scope: scope}) {
		if site.Report == nil {
			continue
		}
		group := byHash[site.Report.Toolset]
		if group == nil {
			group = &toolsetGroup{toolset: site.Report.Toolset}
			byHash[group.toolset] = group
			groups = append(groups, group)
		}
		group.count++
		if len(group.labels) < sampleSites {
			group.labels = append(group.labels, site.Name)
		}
	}
	return groups
}

// firstLabels merges two sorted samples of labels into one.
func firstLabels(labels, more []string) []string {
	if len(labels) == sampleSites && labels[sampleSites-1] < more[0] {
		return labels
	}
	labels = slices.Concat(labels, more)
	slices.Sort(labels)
	return labels[:min(len(labels), sampleSites)]
}

// instructionsFor gives none while approveToolChanges is on: they steer an assistant as a description does, and nobody has approved them.
func (s *State) instructionsFor(tool Tool, toolset string) string {
	if s.Settings.ApproveToolChanges {
		return ""
	}
	for _, instructions := range s.toolsets[toolset].instructions {
		if slices.Contains(instructions.Definitions, tool.Definition) {
			return instructions.Text
		}
	}
	return ""
}
