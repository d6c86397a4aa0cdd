package rules

import "sitehub/events"

// FromEvents reads stored rules.
func FromEvents(stored []events.Rule) []Rule {
	var rules []Rule
	for _, r := range stored {
		rules = append(rules, Rule{Tools: r.Tools, When: r.When, Effect: Effect(r.Effect), Approvers: r.Approvers, Message: r.Message})
	}
	return rules
}

// ToEvents gives rules the form in which they are stored.
func ToEvents(rules []Rule) []events.Rule {
	var stored []events.Rule
	for _, r := range rules {
		stored = append(stored, events.Rule{Tools: r.Tools, When: r.When, Effect: string(r.Effect), Approvers: r.Approvers, Message: r.Message})
	}
	return stored
}
