package projections

import (
	"slices"

	"sitehub/internal/expr"
	"sitehub/internal/rules"
	"sitehub/internal/wire/tooldef"
)

// KeepsArgumentsOut reports whether a call's arguments stay out of the log, by a rule of its role or a site's tool class.
//
// It goes by the tool alone, so it holds for a call that is refused before it is judged. A call that names no
// site with the tool is kept out if any of the role's sites asks for that, since all of them get the same arguments.
func (s *State) KeepsArgumentsOut(call Call) bool {
	role := s.RoleOf(call.Caller.Person.ID)
	if role == nil {
		role = &Role{}
	}
	name := s.RealName(call.Caller.Person.ID, call.Tool)
	if role.rules.KeepsOut(rules.Tool{Tool: expr.Tool{Name: name}}) {
		return true
	}
	keepsOut := func(toolset string) bool {
		tool, has := s.toolsIn(toolset)[name]
		set := s.toolsets[toolset]
		return has && (slices.Contains(set.unlogged, tool.Definition) || role.rules != nil && role.rules.KeepsOut(set.ruleTool(tool)))
	}
	site := s.Site(call.Arguments.Text(tooldef.Site))
	if _, has := s.toolsOf(site)[name]; has {
		return keepsOut(site.Report.Toolset)
	}
	for toolset := range role.holders {
		if keepsOut(toolset) {
			return true
		}
	}
	return false
}
