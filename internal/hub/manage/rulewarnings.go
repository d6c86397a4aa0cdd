package manage

import (
	"slices"

	"sitehub/events"
	"sitehub/projections"
)

// ruleWarnings judges new rules by the grants that their role has once all of facts are in effect.
func ruleWarnings(s *projections.State, set events.RulesSet, facts []events.Body) []string {
	var tags []string
	if role := s.Role(set.Role); role != nil {
		tags = role.Tags()
	}
	for _, fact := range facts {
		switch e := fact.(type) {
		case events.GrantGiven:
			if e.Role == set.Role {
				tags = append(tags, e.Tag)
			}
		case events.GrantRevoked:
			if e.Role == set.Role {
				tags = notIn(tags, []string{e.Tag})
			}
		}
	}
	var sentences []string
	for _, warning := range s.WarningsOf(set.Rules, tags) {
		sentences = append(sentences, "Role "+set.Role+": "+warning.Text)
	}
	return sentences
}

// checkNotInRules refuses to remove a tag that a condition names, since the rule would then decide other calls.
func checkNotInRules(s *projections.State, role *projections.Role, tag string) error {
	remaining := slices.DeleteFunc(s.Tags(), func(other string) bool { return other == tag })
	if role.CheckRuleTags(s.Tags()) == nil && role.CheckRuleTags(remaining) != nil {
		return refuse(Conflict, "a rule of the role %s names the tag %s in its condition; change that first", role.Name, tag)
	}
	return nil
}
