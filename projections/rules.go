package projections

import (
	"fmt"
	"strings"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
	"sitehub/internal/rules"
)

func (r *Role) setRules(stored []events.Rule) {
	compiled, err := rules.AtHub(rules.FromEvents(stored))
	if err != nil {
		compiled = rules.DenyAll("This Hub node cannot read the role's rules (" + rawjson.Prefix(err.Error(), 200) + ").")
	}
	r.Rules = stored
	r.rules = compiled
	r.toolsVersion++
}

// RuleWarnings names the role's rules that can never match.
func (r *Role) RuleWarnings() []string {
	var texts []string
	for _, warning := range r.rules.Warnings() {
		texts = append(texts, warning.Text)
	}
	return texts
}

// ruleTool gives a tool of a toolset every name that a rule may know it by.
func (set *toolset) ruleTool(tool Tool) rules.Tool {
	own := strings.TrimPrefix(tool.Name(), set.prefixes[tool.Definition])
	named := rules.Tool{Tool: expr.Tool{Name: own, ReadOnly: tool.ReadOnly, Confirm: tool.Confirm}}
	for _, other := range []string{tool.Name(), tool.ListedName()} {
		if other != own {
			named.OtherNames = append(named.OtherNames, other)
		}
	}
	return named
}

// afterSeparators returns what a name would be without a prefix that ends in _, - or a dot.
func afterSeparators(name string) []string {
	var endings []string
	for i, character := range name[:max(0, len(name)-1)] {
		if strings.ContainsRune("_-.", character) {
			endings = append(endings, name[i+1:])
		}
	}
	return endings
}

// offers reports whether a role's assistants may know of a tool in a toolset:
// it is usable, and the role's rules do not deny every call of it.
func (s *State) offers(role *Role, toolset string, tool Tool) bool {
	return s.usable(tool) && !s.alwaysDenies(role, toolset, tool)
}

// alwaysDenies reports whether the rules of a role, which may be nil, deny every call of a tool in a toolset.
func (s *State) alwaysDenies(role *Role, toolset string, tool Tool) bool {
	return role != nil && role.rules != nil && role.rules.NeverLets(s.toolsets[toolset].ruleTool(tool))
}

// DeniedEverywhere returns the refusal of a tool that a role's sites have, and that its rules deny at all of them.
func (s *State) DeniedEverywhere(role *Role, name string) *Refusal {
	if role == nil || role.rules == nil {
		return nil
	}
	var first rules.Verdict
	for hash := range role.holders {
		tool, has := s.toolsIn(hash)[name]
		if !has {
			continue
		}
		verdict, certain := role.rules.Foresee(s.toolsets[hash].ruleTool(tool), nil)
		if !certain || verdict.Effect != rules.Deny {
			return nil
		}
		if first.Number == 0 || verdict.Number < first.Number {
			first = verdict
		}
	}
	if first.Number == 0 {
		return nil
	}
	return ruleRefusal(first, role.Name, "'"+name+"' at any of your sites")
}

// A ruleCheck is a call on its way through its role's rules. It holds copies
// of all that they read, so that they can be judged with the state let go.
type ruleCheck struct {
	rules     *rules.Set
	role      string
	tool      Tool
	arguments rawjson.Object // as the assistant sent them
	call      rules.Call
	// foresee is set for a question about a tool that gives no arguments.
	foresee    bool
	approvedAs string
}

// ruleCheck returns nil if no rule can bear on the request.
func (j *judgment) ruleCheck() *ruleCheck {
	if !j.hasTool || j.role == nil || j.role.rules == nil {
		return nil
	}
	tool := j.state.toolsets[j.site.Report.Toolset].ruleTool(j.tool)
	if !j.site.Report.TellsPrefixes {
		tool.PossibleNames = afterSeparators(tool.Name)
	}
	site := exprSite(j.site, j.Time)
	if j.role.rules.Uses("site.tools") {
		site.Tools = j.state.toolNamesAt(j.site, nil)
	}
	return &ruleCheck{
		rules:      j.role.rules,
		role:       j.role.Name,
		tool:       j.tool,
		arguments:  j.Arguments,
		call:       rules.Call{Tool: tool, Site: &site, Call: expr.Call{Person: j.person.Name, Role: j.role.Name, Time: j.Time}},
		foresee:    j.AnyToken && j.Arguments == nil,
		approvedAs: j.ApprovedAs,
	}
}

func (c *ruleCheck) judge() (Ruling, *Refusal) {
	var verdict rules.Verdict
	if c.foresee {
		var certain bool
		if verdict, certain = c.rules.ForeseeCall(c.call); !certain {
			return Ruling{DependsOnArguments: true}, nil
		}
	} else {
		c.call.Arguments = c.tool.definition.SiteArguments(c.arguments).JSON()
		verdict = c.rules.Judge(c.call)
	}

	ruling := Ruling{Approvers: verdict.Approvers}
	ruling.Ruling = events.Ruling{Rule: verdict.Number, Effect: string(verdict.Effect), Failed: verdict.Failure != nil}
	approved := verdict.Effect == rules.Approve && c.approvedAs != "" && Key(c.approvedAs) == Key(verdict.Approvers)
	if verdict.Lets() || approved {
		return ruling, nil
	}
	return ruling, ruleRefusal(verdict, c.role, "'"+c.tool.Name()+"' at site '"+c.call.Site.Label+"'")
}

// Ruling is what a role's rules make of a call. It has no Effect if none matches.
type Ruling struct {
	events.Ruling
	Approvers string `json:"approvers,omitzero"` // the Hub role that a rule asks for
	// DependsOnArguments answers a question that gives none, where they would decide.
	DependsOnArguments bool `json:"dependsOnArguments,omitzero"`
	// Unreadable is set for a site's rules that this release cannot compile.
	Unreadable bool `json:"unreadable,omitzero"`
}

func ruleRefusal(verdict rules.Verdict, role, what string) *Refusal {
	rule := fmt.Sprintf("rule %d of the role '%s'", verdict.Number, role)
	if verdict.Number == 0 {
		rule = fmt.Sprintf("the rules of the role '%s'", role)
	}
	cause := CauseRule
	var reason string
	switch {
	case verdict.Failure != nil:
		reason = rule + " could not judge it"
	case verdict.Effect == rules.Approve:
		cause = CauseNeedsApproval
		reason = fmt.Sprintf("%s needs it approved by someone else, of the role '%s'", rule, verdict.Approvers)
	default:
		reason = rule + " denies it"
	}

	advice := strings.TrimSpace(verdict.Message)
	if advice != "" {
		advice = " " + strings.TrimSuffix(advice, ".") + "."
	}
	refusal := Unsent(events.PermissionDenied, "You may not call %s: %s.%s", what, reason, advice).because(cause, reason)
	if verdict.Failure != nil {
		refusal.Detail = rawjson.Prefix(verdict.Failure.Error(), 500)
	}
	return refusal
}
