package projections

import (
	"maps"
	"slices"

	"sitehub/events"
	"sitehub/internal/rules"
)

// WarningsOf finds what can never match among the rules of a role that holds the MCP grant for some tags.
func (s *State) WarningsOf(stored []events.Rule, tags []string) []rules.Warning {
	set, err := rules.AtHub(rules.FromEvents(stored))
	if err != nil {
		return []rules.Warning{{Text: "This release cannot read the rules, so it denies every call: " + err.Error()}}
	}
	return s.warningsOf(set, tags)
}

// RoleWarnings is WarningsOf for a role as it is.
func (s *State) RoleWarnings(role *Role) []rules.Warning {
	return s.warningsOf(role.rules, role.Tags())
}

func (s *State) warningsOf(set *rules.Set, tags []string) []rules.Warning {
	if set == nil {
		return nil
	}
	warnings := slices.Concat(set.Warnings(), set.IdlePatterns(s.ruleToolsAt(tags)))
	slices.SortStableFunc(warnings, func(a, b rules.Warning) int { return a.Number - b.Number })
	return warnings
}

// ruleToolsAt returns the tools of the sites that carry any of some tags.
func (s *State) ruleToolsAt(tags []string) []rules.Tool {
	type offer struct {
		toolset       string
		tellsPrefixes bool
	}
	offers := map[offer]bool{}
	for _, tag := range tags {
		for _, site := range s.carrying(tag) {
			if site.Report != nil {
				offers[offer{site.Report.Toolset, site.Report.TellsPrefixes}] = true
			}
		}
	}

	byNames := map[[3]string]rules.Tool{}
	for offered := range offers {
		for _, tool := range s.toolsIn(offered.toolset) {
			named := s.toolsets[offered.toolset].ruleTool(tool)
			names := [3]string{named.Name, tool.Name(), tool.ListedName()}
			named.PossibleNames = byNames[names].PossibleNames
			if !offered.tellsPrefixes {
				named.PossibleNames = afterSeparators(named.Name)
			}
			byNames[names] = named
		}
	}
	return slices.Collect(maps.Values(byNames))
}

// CheckRuleTags returns an error if a condition of the role's rules names a tag that is not among tags.
func (r *Role) CheckRuleTags(tags []string) error { return r.rules.CheckTags(tags) }
