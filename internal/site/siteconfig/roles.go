package siteconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/glob"
	"sitehub/internal/rules"
)

// SiteRole is what a caller may do at the site.
type SiteRole struct {
	Name          string       `yaml:"-"`
	Access        string       `yaml:"access"` // read-only, the default, or read-write
	Administrator bool         `yaml:"administrator"`
	Allow         []string     `yaml:"allow"` // if given, only these tools
	Deny          []string     `yaml:"deny"`
	Rules         []rules.Rule `yaml:"rules,omitempty"` // narrow what the rest allows

	compiled *rules.Set
}

const readOnly, readWrite = "read-only", "read-write"

var builtInRoles = map[string]SiteRole{
	"viewer":   {Access: readOnly},
	"operator": {Access: readWrite},
	"admin":    {Access: readWrite, Administrator: true},
}

// UnmarshalYAML reads an allow with no entries as allowing nothing. YAML would
// take it for absent, so commenting out a role's last tool would give it all of them.
func (r *SiteRole) UnmarshalYAML(node *yaml.Node) error {
	type plain SiteRole
	var keys map[string]yaml.Node
	err := errors.Join(node.Decode((*plain)(r)), node.Decode(&keys))
	if _, given := keys["allow"]; given && r.Allow == nil {
		r.Allow = []string{}
	}
	return err
}

// SiteRoleNames returns the built-in roles, then the site's own.
func (c *Config) SiteRoleNames() []string {
	own := slices.DeleteFunc(slices.Sorted(maps.Keys(c.SiteRoles)), func(name string) bool {
		_, redefined := builtInRoles[strings.ToLower(name)]
		return redefined
	})
	return append([]string{"viewer", "operator", "admin"}, own...)
}

func (c *Config) siteRole(name string) (SiteRole, bool) {
	for _, roles := range []map[string]SiteRole{c.SiteRoles, builtInRoles} {
		for known, role := range roles {
			if glob.Same(known, name) {
				role.Name = known
				return role, true
			}
		}
	}
	return SiteRole{}, false
}

func (c *Config) checkSiteRoles() (found problems) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.SiteRoles)) {
		role, key := c.SiteRoles[name], strings.ToLower(strings.TrimSpace(name))
		if seen[key] {
			found.add(fmt.Errorf("site role %q is defined twice", name), "siteRoles", name)
		}
		if role.Access != "" && !glob.Same(role.Access, readOnly) && !glob.Same(role.Access, readWrite) {
			found.add(fmt.Errorf("site role %q: access must be %s or %s", name, readOnly, readWrite), "siteRoles", name, "access")
		}
		if err := role.compileRules(); err != nil {
			found.add(fmt.Errorf("site role %q: %w", name, err), "siteRoles", name, "rules")
		}
		c.SiteRoles[name] = role
		seen[key] = true
		found.add(checkPatterns(role.Allow, role.Deny), "siteRoles", name)
	}
	return found
}

// RoleFor returns the site role of the first Role Map entry that matches a Hub role.
func (c *Config) RoleFor(hubRole string) (SiteRole, bool) {
	for _, entry := range c.HubSignIn.RoleMap {
		if hubRole != "" && glob.Match(entry.HubRole, hubRole) {
			return c.siteRole(entry.SiteRole)
		}
	}
	return SiteRole{}, false
}

// IsDisabled reports whether the site has disabled a Hub user, by name or id.
func (c *Config) IsDisabled(name, id string) bool {
	return rules.IsAmong(c.HubSignIn.DisabledUsers, name, id)
}

// Writes reports whether the role may run tools that change something.
func (r SiteRole) Writes() bool { return glob.Same(r.Access, readWrite) }

// Forbids returns why the role may not run a tool, or "".
func (r SiteRole) Forbids(class Class) string {
	rights := rules.Rights{Role: r.Name, Writes: r.Writes(), Administrator: r.Administrator, Allow: r.Allow, Deny: r.Deny}
	return rights.Forbid(rules.Needs{Names: class.Names, Writes: !class.ReadOnly, Administrator: class.AdminOnly})
}
