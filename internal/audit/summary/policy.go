package summary

import (
	"fmt"
	"strings"

	"sitehub/events"
)

// describePolicy continues the line about a site's report.
func describePolicy(policy events.Policy) string {
	var text strings.Builder
	for _, role := range policy.SiteRoles {
		fmt.Fprintf(&text, ", site role %s (%s)", role.Name, describeSiteRole(role))
	}
	if len(policy.DisabledUsers) > 0 {
		fmt.Fprintf(&text, ", disabled users [%s]", strings.Join(policy.DisabledUsers, ", "))
	}
	if len(policy.NeedsApproval) > 0 {
		fmt.Fprintf(&text, ", needs approval [%s]", strings.Join(policy.NeedsApproval, ", "))
	}
	if policy.Digest != "" {
		fmt.Fprintf(&text, ", site roles and disabled users too large to report, with the digest %.12s", policy.Digest)
	}
	return text.String()
}

func describeSiteRole(role events.SiteRole) string {
	parts := []string{"read-only"}
	if role.Writes {
		parts[0] = "read-write"
	}
	if role.Administrator {
		parts = append(parts, "administrator")
	}
	if role.Allow != nil {
		parts = append(parts, "allow ["+strings.Join(role.Allow, ", ")+"]")
	}
	if len(role.Deny) > 0 {
		parts = append(parts, "deny ["+strings.Join(role.Deny, ", ")+"]")
	}
	if len(role.Rules) > 0 {
		parts = append(parts, "rules: "+describeRules(role.Rules))
	}
	return strings.Join(parts, ", ")
}
