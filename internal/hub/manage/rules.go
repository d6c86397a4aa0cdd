package manage

import (
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/rules"
	"sitehub/projections"
)

// rules plans one role's. It comes after every role is known, since a rule may name a later one as its approvers.
func (p *plan) rules(entry RoleEntry) {
	name := p.roles[projections.Key(entry.Name)]
	if name == "" || p.hopeless() {
		return
	}
	var current []rules.Rule
	if role := p.state.Role(name); role != nil {
		current = rules.FromEvents(role.Rules)
	}
	wanted := slices.Clone(pick(p, entry.Rules, current, nil))
	for i := range wanted {
		wanted[i] = p.tidyRule(name, i+1, wanted[i])
	}
	unchanged := slices.EqualFunc(wanted, current, rules.Rule.Equal)
	if unchanged && !p.prune { // a prune may remove a tag that a condition names
		return
	}
	compiled, err := rules.AtHub(wanted)
	if err == nil {
		err = compiled.CheckTags(p.tagNames())
	}
	if err != nil {
		p.ok(invalid("role %s: %v", name, err))
		return
	}
	if !unchanged {
		p.add(events.RulesSet{Role: name, Rules: rules.ToEvents(wanted)})
	}
}

// tidyRule spells a rule as it is stored.
func (p *plan) tidyRule(role string, number int, rule rules.Rule) rules.Rule {
	rule.Effect = rules.Effect(projections.Key(string(rule.Effect)))
	rule.When = strings.TrimSpace(rule.When)
	rule.Message = strings.TrimSpace(rule.Message)
	if strings.TrimSpace(rule.Approvers) == "" {
		return rule
	}
	approvers, exists := p.roles[projections.Key(rule.Approvers)]
	if !exists {
		p.ok(invalid("role %s: rule %d: there is no role %.100q to approve; list it under roles, or run `hub role add`", role, number, rule.Approvers))
		return rule
	}
	rule.Approvers = approvers
	return rule
}

func (p *plan) tagNames() []string {
	var names []string
	for _, name := range p.tags {
		names = append(names, name)
	}
	return names
}

// checkNotApprovers refuses to leave a rule without anyone who could approve.
func checkNotApprovers(s *projections.State, role *projections.Role) error {
	for _, other := range s.Roles() {
		for i, rule := range other.Rules {
			if other != role && rule.Approvers == role.Name {
				return refuse(Conflict, "rule %d of the role %s names %s as its approvers; change that first", i+1, other.Name, role.Name)
			}
		}
	}
	return nil
}
