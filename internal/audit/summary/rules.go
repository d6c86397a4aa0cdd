package summary

import (
	"fmt"
	"strings"

	"sitehub/events"
)

func describeRules(rules []events.Rule) string {
	if len(rules) == 0 {
		return "none"
	}
	var described []string
	for i, rule := range rules {
		text := fmt.Sprintf("%d. %s %s", i+1, rule.Effect, strings.Join(rule.Tools, ", "))
		if rule.Approvers != "" {
			text += " by " + rule.Approvers
		}
		if rule.When != "" {
			text += " when " + rule.When
		}
		described = append(described, text)
	}
	return strings.Join(described, "; ")
}
