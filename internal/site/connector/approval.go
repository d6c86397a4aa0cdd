package connector

import (
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

// checkApproval refuses a call that lacks the approval which the site demands for its tool.
func (o *offer) checkApproval(s *statement.Statement, t *tool) *tunnel.Refusal {
	const demand = "'%s' needs a second person's approval at this site (tools.needsApproval in site.yaml), and "
	switch {
	case !t.NeedsApproval:
		return nil
	case s.Approver == "":
		const advice = "the call has none; a Hub administrator can give the Hub role '%s' a rule for it with effect: approve"
		return refuse(tunnel.CauseDenied, demand+advice, s.Tool, s.Role)
	case s.Approver == s.Person:
		return refuse(tunnel.CauseDenied, demand+"its approver is the caller", s.Tool)
	case o.config.IsDisabled(s.ApproverName, s.Approver):
		return refuse(tunnel.CauseDenied, demand+"its approver '%s' is disabled here %s", s.Tool, s.ApproverName, signInTab)
	}
	return nil
}

// needingApproval returns the names of the offered tools for which the site demands one.
func (o *offer) needingApproval() (names []string) {
	for _, t := range o.all {
		if t.NeedsApproval && t.withheld == "" {
			names = append(names, t.name)
		}
	}
	return names
}
