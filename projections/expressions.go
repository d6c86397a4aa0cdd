package projections

import (
	"maps"
	"slices"
	"time"

	"sitehub/internal/expr"
)

// ExprSites copies what expressions see of a selector's sites, in label order,
// so that they can be evaluated after the state has moved on. It fills in the
// sites' tools only if one of the programs uses them. A program may be nil.
func (s *State) ExprSites(selector Selector, now time.Time, programs ...*expr.Program) []expr.Site {
	usesTools := slices.ContainsFunc(programs, func(p *expr.Program) bool { return p != nil && p.Uses("site.tools") })
	toolNames := map[string][]string{} // by toolset, which most sites share
	var sites []expr.Site
	for site := range s.Select(selector) {
		seen := exprSite(site, now)
		if usesTools && site.Report != nil {
			toolset := site.Report.Toolset
			if _, named := toolNames[toolset]; !named {
				toolNames[toolset] = s.toolNamesAt(site, selector.Scope.role)
			}
			seen.Tools = toolNames[toolset]
		}
		sites = append(sites, seen)
	}
	return sites
}

func exprSite(site *Site, now time.Time) expr.Site {
	condition := site.Condition()
	return expr.Site{
		Label:            site.Name,
		DisplayName:      site.DisplayName,
		Tags:             site.Tags,
		Attributes:       site.Attributes,
		Connected:        site.Connected(),
		OfflineSeconds:   int64(site.OfflineFor(now) / time.Second),
		ConnectorVersion: site.LastConnector,
		Platform:         condition.Platform,
		SettingsHash:     condition.SettingsHash,
		SettingsError:    condition.SettingsError,
		DiskFull:         condition.DiskError != "",
		KeyAgeDays:       int64(site.Keys.Age(now) / (24 * time.Hour)),
		KeyRotationDue:   site.Keys.RotationDue(),
	}
}

// toolNamesAt leaves out the tools that a role, if there is one, can never call.
func (s *State) toolNamesAt(site *Site, role *Role) []string {
	var names []string
	for _, tool := range s.ToolsAt(site) {
		if !s.alwaysDenies(role, site.Report.Toolset, tool) {
			names = append(names, tool.Name())
		}
	}
	return names
}

// Known returns what an expression may name within a scope. It has every tag,
// since the tag argument of any tool already tells whether a tag exists.
func (d *Directory) Known(scope Scope) expr.Known {
	return expr.Known{Attributes: d.AttributeKeys(scope), Tags: d.Tags()}
}

// AttributeKeys returns the keys that any site in a scope has, in order.
func (d *Directory) AttributeKeys(scope Scope) []string {
	keys := map[string]bool{}
	for site := range d.Select(Selector{Scope: scope}) {
		for key := range site.Attributes {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
