package rules

import (
	"fmt"
	"slices"
	"strings"

	"sitehub/internal/expr"
	"sitehub/internal/glob"
)

// Foresee returns the verdict on every call of a tool at a site, and whether
// that is certain before the arguments, the caller and the time are known. site may be nil, for any.
func (s *Set) Foresee(tool Tool, site *expr.Site) (_ Verdict, certain bool) {
	return s.foresee(tool, &expr.Input{Tool: &tool.Tool, Site: site})
}

// ForeseeCall is Foresee for a call of which only the arguments are not known.
func (s *Set) ForeseeCall(call Call) (_ Verdict, certain bool) {
	call.Arguments = nil
	return s.foresee(call.Tool, &expr.Input{Tool: &call.Tool.Tool, Site: call.Site, Call: &call.Call})
}

// foresee weighs a possible name as Judge does.
func (s *Set) foresee(tool Tool, input *expr.Input) (_ Verdict, certain bool) {
	verdict, certain := s.foreseeFirstMatch(tool, input)
	if !certain || verdict.Effect != Approve || len(tool.PossibleNames) == 0 {
		return verdict, certain
	}
	named, certain := s.foreseeFirstMatch(tool.certainlyNamed(), input)
	if named.Effect == Deny {
		return named, certain
	}
	return verdict, certain
}

func (s *Set) foreseeFirstMatch(tool Tool, input *expr.Input) (_ Verdict, certain bool) {
	mayDeny := false
	for i, rule := range s.all() {
		if !rule.mayDecide(tool) {
			continue
		}
		verdict := Verdict{Rule: rule.Rule, Number: i + 1}
		switch matches, err := rule.holds(input); {
		case err != nil && rule.Effect == Deny:
			mayDeny = true // which changes nothing if a later rule denies too
		case err != nil:
			return verdict, false
		case matches:
			return verdict, !mayDeny || rule.Effect == Deny
		}
	}
	return Verdict{}, !mayDeny
}

// NeverLets reports whether every call of a tool is denied, whatever its site and arguments.
func (s *Set) NeverLets(tool Tool) bool {
	verdict, certain := s.Foresee(tool, nil)
	return certain && verdict.Effect == Deny
}

// A Warning is about a rule that can never match.
type Warning struct {
	Number int    `json:"rule"` // from 1
	Text   string `json:"text"`
}

// Warnings finds the rules that can never match. It may miss one, and names none that can.
func (s *Set) Warnings() []Warning {
	var warnings []Warning
	for i, rule := range s.all() {
		matches, err := rule.holds(&expr.Input{})
		if err == nil && !matches {
			warnings = append(warnings, Warning{i + 1, fmt.Sprintf("Rule %d can never match: its condition is always false.", i+1)})
		} else if rule.Effect != Unlogged && s.hides(i) {
			warnings = append(warnings, Warning{i + 1, fmt.Sprintf("Rule %d can never match: earlier rules decide all its calls.", i+1)})
		}
	}
	return warnings
}

// hides reports whether earlier rules take every call that the one at an index could.
func (s *Set) hides(index int) bool {
	later := s.rules[index]
	for _, pattern := range later.Tools {
		taken := slices.ContainsFunc(s.rules[:index], func(earlier compiled) bool {
			return earlier.Effect != Unlogged && (earlier.When == "" || earlier.When == later.When) && earlier.covers(pattern)
		})
		if !taken {
			return false
		}
	}
	return true
}

// covers reports whether the rule names every tool that a pattern does.
func (r compiled) covers(pattern string) bool {
	return slices.ContainsFunc(r.Tools, func(own string) bool {
		switch {
		case glob.Same(own, pattern), glob.Same(own, "*"):
			return true
		case !strings.ContainsAny(pattern, `*?[\`):
			return glob.Match(own, pattern)
		}
		// Only a * is sure to take whatever another wildcard stands for.
		return !strings.ContainsAny(own, `?[\`) && !strings.ContainsAny(pattern, `[\`) && glob.Match(own, pattern)
	})
}
