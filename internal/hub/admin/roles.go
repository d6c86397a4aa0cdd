package admin

import (
	"sitehub/internal/rules"
	"sitehub/projections"
)

// GrantEnd is the body that sets or lifts the end of a grant.
type GrantEnd struct {
	Until string `json:"until"` // a time, a date or never
}

// RoleRules are a role's rules, and what can never match among them.
type RoleRules struct {
	Rules    []rules.Rule    `json:"rules"`
	Warnings []rules.Warning `json:"warnings,omitempty"`
}

func viewRoleRules(s *projections.State, r Request) (RoleRules, error) {
	role := s.Role(r.PathValue("name"))
	if role == nil {
		return RoleRules{}, missing("role", r.PathValue("name"))
	}
	return RoleRules{Rules: rules.FromEvents(role.Rules), Warnings: s.RoleWarnings(role)}, nil
}
