package events

import (
	"fmt"
	"strings"
)

// Policy is who may do what at a site, beyond its Role Map. The site enforces it. An older connector does not tell it.
type Policy struct {
	SiteRoles     []SiteRole `json:"siteRoles,omitempty"`
	DisabledUsers []string   `json:"disabledUsers,omitempty"` // by name or id
	// NeedsApproval names the tools that the site runs only with a second person's approval.
	NeedsApproval []string `json:"needsApproval,omitempty"`
	// Digest stands in for a policy that is too large to report.
	Digest string `json:"digest,omitzero"`
}

// SiteRole is what a caller may do at a site.
type SiteRole struct {
	Name          string   `json:"name"`
	Writes        bool     `json:"writes,omitzero"`
	Administrator bool     `json:"administrator,omitzero"`
	Allow         []string `json:"allow,omitzero"` // nil for every tool, and empty for none
	Deny          []string `json:"deny,omitempty"`
	Rules         []Rule   `json:"rules,omitempty"`
}

// String gives the rule on one line.
func (r Rule) String() string {
	text := r.Effect + " " + strings.Join(r.Tools, ", ")
	if r.Approvers != "" {
		text += " by " + r.Approvers
	}
	if r.When != "" {
		text += " when " + r.When
	}
	return text
}

// Describe says in a few words what the rules made of a call, or nothing if none matched.
func (r Ruling) Describe() string {
	switch {
	case r.Failed && r.Rule == 0:
		return "the rules could not judge the arguments"
	case r.Failed:
		return fmt.Sprintf("rule %d could not judge it", r.Rule)
	case r.Rule == 0:
		return ""
	}
	return fmt.Sprintf("rule %d: %s", r.Rule, r.Effect)
}
