package projections

import (
	"slices"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

// Resolve gives a call the names that the site knows, in place of the aliases that the hub lists. Everything after it
// judges, signs and logs those. Call it once, where a call enters the hub: a tool's real name may look like an alias.
func (s *State) Resolve(call Call) Call {
	call.Tool = s.RealName(call.Caller.Person.ID, call.Tool)
	if slices.ContainsFunc(call.Arguments, func(m rawjson.Member) bool { return tooldef.MayBeAlias(m.Name) }) {
		tool, known := s.toolFor(call, s.listedFor(call))
		if known {
			call.Arguments = tool.definition.WithRealNames(call.Arguments)
		}
	}
	return call
}

// RealName returns the name at its site of the tool that a person's list has under a name. Any other name comes back as it is.
func (s *State) RealName(personID, listed string) string {
	role := s.RoleOf(personID)
	if role == nil || !tooldef.IsAlias(listed) {
		return listed
	}
	for hash := range role.holders {
		if set := s.toolsets[hash]; set != nil && set.realNames[listed] != "" {
			return set.realNames[listed]
		}
	}
	return listed
}
