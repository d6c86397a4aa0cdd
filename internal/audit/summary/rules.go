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
		described = append(described, fmt.Sprintf("%d. %s", i+1, rule))
	}
	return strings.Join(described, "; ")
}
