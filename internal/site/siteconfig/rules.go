package siteconfig

import (
	"fmt"
	"strings"

	"sitehub/internal/rules"
)

// compileRules tidies the role's rules as the hub does a Hub role's, and makes them ready to judge.
func (r *SiteRole) compileRules() (err error) {
	for i := range r.Rules {
		rule := &r.Rules[i]
		rule.Effect = rules.Effect(strings.ToLower(strings.TrimSpace(string(rule.Effect))))
		rule.When = strings.TrimSpace(rule.When)
		rule.Message = strings.TrimSpace(rule.Message)
	}
	r.compiled, err = rules.AtSite(r.Rules)
	return err
}

// Judge returns what the role's rules make of a call.
func (r SiteRole) Judge(call rules.Call) rules.Verdict { return r.compiled.Judge(call) }

// RolesInUse returns the site's own roles, and the built-in ones that its Role Map gives.
func (c *Config) RolesInUse() []SiteRole {
	inUse := map[string]bool{}
	for name := range c.SiteRoles {
		inUse[name] = true
	}
	for _, entry := range c.HubSignIn.RoleMap {
		role, _ := c.siteRole(entry.SiteRole)
		inUse[role.Name] = true
	}
	var roles []SiteRole
	for _, name := range c.SiteRoleNames() {
		role, _ := c.siteRole(name)
		if inUse[role.Name] {
			roles = append(roles, role)
		}
	}
	return roles
}

// RuleWarnings names the rules that can never match a call of the site's tools.
func (c *Config) RuleWarnings(tools []rules.Tool) []string {
	return c.ruleWarnings(func(set *rules.Set) []rules.Warning { return append(set.Warnings(), set.Strays(tools)...) })
}

// RuleWarningsWithoutTools returns those of the RuleWarnings that hold whatever tools the site has.
func (c *Config) RuleWarningsWithoutTools() []string { return c.ruleWarnings((*rules.Set).Warnings) }

func (c *Config) ruleWarnings(of func(*rules.Set) []rules.Warning) (texts []string) {
	for _, role := range c.RolesInUse() {
		for _, warning := range of(role.compiled) {
			texts = append(texts, fmt.Sprintf("site role %q: %s", role.Name, warning.Text))
		}
	}
	return texts
}
