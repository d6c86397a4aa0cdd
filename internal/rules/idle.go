package rules

import (
	"fmt"
	"slices"
)

// IdlePatterns warns of each pattern that names none of a role's tools, which is most often a typing mistake.
// While no tool is known, it has nothing to go by.
func (s *Set) IdlePatterns(tools []Tool) []Warning {
	if len(tools) == 0 {
		return nil
	}
	var warnings []Warning
	for i, rule := range s.all() {
		for _, pattern := range rule.Tools {
			alone := compiled{Rule: Rule{Tools: []string{pattern}, Effect: rule.Effect}}
			if !slices.ContainsFunc(tools, alone.names) {
				warnings = append(warnings, Warning{i + 1, fmt.Sprintf("In rule %d, %q names no tool of the role's sites.", i+1, pattern)})
			}
		}
	}
	return warnings
}
