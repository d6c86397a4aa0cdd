// Package rules judges a call by a role's rules. The hub and the connector share it, so a rule means the same in both.
package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"sitehub/internal/expr"
	"sitehub/internal/glob"
	"sitehub/internal/rawjson"
)

// Limits on one role's rules.
const (
	MaxRules    = 100
	maxPatterns = 100
	maxText     = 300 // characters of a pattern or a message
)

// Effect is what a rule does with a call that it matches.
type Effect string

// The effects. Allow only lets the call go on to the site, which still decides.
const (
	Allow   Effect = "allow"
	Deny    Effect = "deny"
	Approve Effect = "approve" // a second person must
	// Unlogged decides nothing. Wherever its rule stands, it keeps the tools' arguments out of the log.
	Unlogged Effect = "unlogged"
)

// Rule is one rule, as files and events spell it.
type Rule struct {
	Tools     []string `json:"tools" yaml:"tools,flow"`
	When      string   `json:"when,omitzero" yaml:"when,omitempty"`
	Effect    Effect   `json:"effect" yaml:"effect"`
	Approvers string   `json:"approvers,omitzero" yaml:"approvers,omitempty"` // a Hub role
	Message   string   `json:"message,omitzero" yaml:"message,omitempty"`
}

// Equal reports whether two rules are spelled the same.
func (r Rule) Equal(other Rule) bool {
	return slices.Equal(r.Tools, other.Tools) && r.When == other.When && r.Effect == other.Effect &&
		r.Approvers == other.Approvers && r.Message == other.Message
}

// A Set is a role's rules, compiled. It never changes, so goroutines may share it. A nil Set has no rules.
type Set struct{ rules []compiled }

type compiled struct {
	Rule
	when *expr.Program // nil if there is none
}

// AtHub compiles the rules of a Hub role. Its error names the first rule that is wrong.
func AtHub(rules []Rule) (*Set, error) {
	return compile(rules, expr.HubRules, Allow, Deny, Approve, Unlogged)
}

// AtSite compiles the rules of a site role.
func AtSite(rules []Rule) (*Set, error) { return compile(rules, expr.SiteRules, Allow, Deny) }

// DenyAll stands in for stored rules that cannot be compiled, so that they never read as no rules.
func DenyAll(message string) *Set {
	return &Set{[]compiled{{Rule: Rule{Tools: []string{"*"}, Effect: Deny, Message: message}}}}
}

func compile(rules []Rule, language *expr.Language, effects ...Effect) (*Set, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("%d rules are past the limit of %d", len(rules), MaxRules)
	}
	set := &Set{}
	for i, rule := range rules {
		if err := rule.check(effects); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		next := compiled{Rule: rule}
		if rule.When != "" {
			var err error
			if next.when, err = language.Condition(rule.When); err != nil {
				return nil, fmt.Errorf("rule %d: when: %w", i+1, err)
			}
		}
		set.rules = append(set.rules, next)
	}
	return set, nil
}

func (r Rule) check(effects []Effect) error {
	switch {
	case len(r.Tools) == 0:
		return errors.New(`tools is missing; give names or patterns, or ["*"] for every tool`)
	case len(r.Tools) > maxPatterns:
		return fmt.Errorf("tools is past the limit of %d patterns", maxPatterns)
	case !slices.Contains(effects, r.Effect):
		return fmt.Errorf("effect must be one of %s, not %.40q", effects, r.Effect)
	case r.Effect == Approve && strings.TrimSpace(r.Approvers) == "":
		return errors.New("effect: approve needs approvers, the Hub role of those who may approve")
	case r.Effect != Approve && r.Approvers != "":
		return errors.New("approvers goes only with effect: approve")
	case r.Effect == Unlogged && (r.When != "" || r.Message != ""):
		return errors.New("effect: unlogged goes by the tool alone, and takes no when or message")
	case utf8.RuneCountInString(r.Message) > maxText:
		return fmt.Errorf("message is past the limit of %d characters", maxText)
	}
	for _, pattern := range r.Tools {
		if err := checkPattern(pattern); err != nil {
			return err
		}
	}
	return nil
}

func checkPattern(pattern string) error {
	switch {
	case utf8.RuneCountInString(pattern) > maxText:
		return fmt.Errorf("a pattern is past the limit of %d characters", maxText)
	case strings.HasPrefix(strings.TrimSpace(pattern), "!"):
		return fmt.Errorf("%q cannot be negated here; put a rule for that tool before this one", pattern)
	case strings.ContainsAny(strings.TrimSpace(pattern), ", "):
		return fmt.Errorf("%q is no tool's name; give each name or pattern by itself in the list", pattern)
	}
	return glob.Check(pattern)
}

// CheckTags returns an error if a condition names a tag that there is not, and so could let through what it was meant to stop.
func (s *Set) CheckTags(tags []string) error {
	for i, rule := range s.all() {
		if rule.when == nil {
			continue
		}
		if err := rule.when.CheckTags(tags); err != nil {
			return fmt.Errorf("rule %d: when: %w", i+1, err)
		}
	}
	return nil
}

func (s *Set) all() []compiled {
	if s == nil {
		return nil
	}
	return s.rules
}

// Uses reports whether any rule's condition names a variable, as expr.Program's Uses does.
func (s *Set) Uses(variable string) bool {
	return slices.ContainsFunc(s.all(), func(rule compiled) bool { return rule.when != nil && rule.when.Uses(variable) })
}

// Tool is a tool under each name that a rule may know it by.
type Tool struct {
	expr.Tool // with the name that its server gives it
	// OtherNames are certain to be this tool's too: with its server's prefix, or as the hub lists it.
	OtherNames []string
	// PossibleNames may be the one that its server gives it, where that is not
	// known. They can bring a call under a rule that holds it back, and never under one that allows it.
	PossibleNames []string
}

func (r compiled) names(tool Tool) bool {
	return slices.ContainsFunc(r.Tools, func(pattern string) bool {
		matches := func(name string) bool { return glob.Match(pattern, name) }
		return matches(tool.Name) ||
			slices.ContainsFunc(tool.OtherNames, matches) ||
			r.Effect != Allow && slices.ContainsFunc(tool.PossibleNames, matches)
	})
}

func (r compiled) mayDecide(tool Tool) bool { return r.Effect != Unlogged && r.names(tool) }

// KeepsOut reports whether any rule keeps a tool's arguments out of the log.
func (s *Set) KeepsOut(tool Tool) bool {
	return slices.ContainsFunc(s.all(), func(rule compiled) bool { return rule.Effect == Unlogged && rule.names(tool) })
}

// Call is what rules judge.
type Call struct {
	Tool Tool
	Site *expr.Site
	expr.Call
}

// Verdict is what a Set makes of a call. The zero Verdict says that no rule matched.
type Verdict struct {
	Rule
	Number int // of the rule, from 1
	// Failure is why the call could not be judged, in which case the Effect is
	// Deny. It may repeat an argument, so it is for the caller and not for the log.
	Failure error
}

// Lets reports whether the call may go on without more ado.
func (v Verdict) Lets() bool { return cmp.Or(v.Effect, Allow) == Allow }

// Judge returns the verdict of the first rule that matches a call. It may take a while, so hold no lock.
func (s *Set) Judge(call Call) Verdict {
	if s == nil {
		return Verdict{}
	}
	if err := checkNames(call.Arguments); err != nil {
		return Verdict{Rule: Rule{Effect: Deny}, Failure: err}
	}
	input := &expr.Input{Tool: &call.Tool.Tool, Site: call.Site, Call: &call.Call}
	verdict := s.firstMatch(call.Tool, input)
	if verdict.Effect != Approve || len(call.Tool.PossibleNames) == 0 {
		return verdict
	}
	// An approval lets a call through too, so a guess at the name must not put one in the place of a denial.
	if certain := s.firstMatch(call.Tool.certainlyNamed(), input); certain.Effect == Deny {
		return certain
	}
	return verdict
}

func (t Tool) certainlyNamed() Tool {
	t.PossibleNames = nil
	return t
}

func (s *Set) firstMatch(tool Tool, input *expr.Input) Verdict {
	for i, rule := range s.rules {
		if !rule.mayDecide(tool) {
			continue
		}
		matches, err := rule.holds(input)
		if err != nil {
			return Verdict{Rule: Rule{Tools: rule.Tools, When: rule.When, Effect: Deny}, Number: i + 1, Failure: err}
		}
		if matches {
			return Verdict{Rule: rule.Rule, Number: i + 1}
		}
	}
	return Verdict{}
}

// holds has no deadline, so that a verdict never depends on how busy its machine is. The cost limit bounds it.
func (r compiled) holds(input *expr.Input) (bool, error) {
	if r.when == nil {
		return true, nil
	}
	return r.when.Holds(context.Background(), input)
}

func checkNames(arguments rawjson.Value) error {
	members, err := rawjson.ParseObject(arguments)
	if err != nil {
		return fmt.Errorf("the arguments cannot be read: %w", err)
	}
	spellings := make(map[string]string, len(members))
	for _, member := range members {
		folded := expr.FoldName(member.Name)
		if other, repeated := spellings[folded]; repeated {
			return expr.CaseClash(other, member.Name)
		}
		spellings[folded] = member.Name
	}
	return nil
}
