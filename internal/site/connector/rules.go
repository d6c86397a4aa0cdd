package connector

import (
	"slices"
	"strings"
	"time"

	"sitehub/internal/expr"
	"sitehub/internal/rawjson"
	"sitehub/internal/rules"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
)

// admitCall is admit, and then the site role's rules, on the arguments that the server will get.
func (o *offer) admitCall(s *statement.Statement, arguments rawjson.Value, label string) (*tool, siteconfig.SiteRole, *tunnel.Refusal) {
	// The time is the site's own, so that a hub cannot move it into a rule's hours.
	return o.admitCallAt(s, arguments, label, time.Now())
}

func (o *offer) admitCallAt(
	s *statement.Statement, arguments rawjson.Value, label string, at time.Time,
) (*tool, siteconfig.SiteRole, *tunnel.Refusal) {
	t, role, refused := o.admit(s)
	// A denial comes before a want of confirmation, since no other assistant could get past it.
	if len(role.Rules) == 0 || refused != nil && refused.Cause != tunnel.CauseMustAsk {
		return t, role, refused
	}
	call := expr.Call{Arguments: arguments, Person: s.PersonName, Role: s.Role, Time: at}
	verdict := role.Judge(rules.Call{Tool: t.forRules(), Site: &expr.Site{Label: label}, Call: call})
	if verdict.Lets() {
		return t, role, refused
	}

	refused = refuse(tunnel.CauseDenied, "%s", verdict.AtSiteRole(role.Name))
	if verdict.Message != "" {
		refused.Message += ". " + strings.TrimSuffix(verdict.Message, ".")
	}
	if verdict.Failure != nil {
		refused.Detail = rawjson.Prefix(verdict.Failure.Error(), 500)
	}
	return t, role, refused
}

func (t *tool) forRules() rules.Tool {
	return rules.Tool{
		Tool:       expr.Tool{Name: t.ownName, ReadOnly: t.ReadOnly, Confirm: t.Confirm},
		OtherNames: []string{t.name, tooldef.ListedName(t.name)},
	}
}

func (t *tool) prefix() string { return strings.TrimSuffix(t.name, t.ownName) }

func (o *offer) ruleWarnings() []string {
	var tools []rules.Tool
	for _, t := range o.all {
		tools = append(tools, t.forRules())
	}
	return o.config.RuleWarnings(tools)
}

func policyOf(config *siteconfig.Config, needsApproval []string) tunnel.Policy {
	policy := tunnel.Policy{DisabledUsers: config.HubSignIn.DisabledUsers, NeedsApproval: needsApproval}
	for _, role := range config.RolesInUse() {
		told := tunnel.SiteRole{Name: role.Name, Writes: role.Writes(), Administrator: role.Administrator, Allow: role.Allow, Deny: role.Deny}
		for _, rule := range role.Rules {
			told.Rules = append(told.Rules, tunnel.Rule{Tools: rule.Tools, When: rule.When, Effect: string(rule.Effect), Message: rule.Message})
		}
		policy.SiteRoles = append(policy.SiteRoles, told)
	}
	return policy.Bounded()
}

// reportFor returns the settings to report to a hub with some capabilities.
func (o *offer) reportFor(capabilities []string) tunnel.Report {
	report := o.report
	if !slices.Contains(capabilities, tunnel.CapabilityRules) {
		report.Policy = tunnel.Policy{}
	}
	if !slices.Contains(capabilities, tunnel.CapabilityCondition) {
		report.Condition = tunnel.Condition{}
	}
	return report
}

// ruleFactBytes is about what the tools' prefixes, adminOnly and unlogged add to the hub's log when any tool changes.
func (o *offer) ruleFactBytes() (bytes int) {
	for _, listed := range o.listed {
		if listed.Prefix != "" {
			bytes += hashBytes + len(listed.Prefix)
		}
		if listed.AdminOnly {
			bytes += hashBytes
		}
		if listed.Unlogged {
			bytes += hashBytes
		}
	}
	return bytes
}
