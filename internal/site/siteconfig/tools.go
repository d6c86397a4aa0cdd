package siteconfig

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sitehub/internal/glob"
	"sitehub/internal/wire/tooldef"
)

// ToolRules are patterns that add to the default classes of tools; "!pattern" takes away.
type ToolRules struct {
	LocalOnly []string `yaml:"localOnly,omitempty"`
	AdminOnly []string `yaml:"adminOnly,omitempty"`
	ReadOnly  []string `yaml:"readOnly,omitempty"`
	Confirm   []string `yaml:"confirm,omitempty"`
	Asks      []string `yaml:"asks,omitempty"`
	Whole     []string `yaml:"whole,omitempty"`
	Unlogged  []string `yaml:"unlogged,omitempty"`

	NeedsApproval []string `yaml:"needsApproval,omitempty"`
}

func (r ToolRules) patterns() []string {
	return slices.Concat(r.LocalOnly, r.AdminOnly, r.ReadOnly, r.Confirm, r.Asks, r.Whole, r.Unlogged, r.NeedsApproval)
}

func (r ToolRules) check() error { return checkPatterns(r.patterns()) }

func withoutNegation(pattern string) string {
	return strings.TrimPrefix(strings.TrimSpace(pattern), "!")
}

// Unmatched returns the patterns for tools that match none of the names. A misspelt one guards nothing.
func (c *Config) Unmatched(names []string) []string {
	patterns := c.Tools.patterns()
	for _, server := range c.Servers {
		patterns = append(patterns, server.Tools.patterns()...)
	}
	for _, role := range c.SiteRoles {
		patterns = slices.Concat(patterns, role.Allow, role.Deny)
	}
	slices.Sort(patterns)
	return slices.DeleteFunc(slices.Compact(patterns), func(pattern string) bool {
		return glob.Apply([]string{withoutNegation(pattern)}, false, names...)
	})
}

func checkPatterns(lists ...[]string) error {
	var problems []error
	for _, pattern := range slices.Concat(lists...) {
		problems = append(problems, glob.Check(withoutNegation(pattern)))
	}
	return errors.Join(problems...)
}

// Class is how the site treats a tool.
type Class struct {
	// Names are the tool's name at the hub and at its server, which differ by a prefix.
	Names                                                []string
	LocalOnly, AdminOnly, ReadOnly, Confirm, Asks, Whole bool
	// Unlogged asks the hub to log none of the tool's arguments.
	Unlogged bool
	// LocalByDefault says that no pattern made it LocalOnly, but the words of its name.
	LocalByDefault bool
	// NeedsApproval says that it runs only if the statement names an approver.
	NeedsApproval bool
}

// Stricter returns the class that allows no more than either does.
func (c Class) Stricter(other Class) Class {
	c.LocalOnly = c.LocalOnly || other.LocalOnly
	c.AdminOnly = c.AdminOnly || other.AdminOnly
	c.NeedsApproval = c.NeedsApproval || other.NeedsApproval
	c.Confirm = c.Confirm || other.Confirm
	c.Asks = c.Asks || other.Asks
	c.Whole = c.Whole || other.Whole
	c.Unlogged = c.Unlogged || other.Unlogged
	c.ReadOnly = c.ReadOnly && other.ReadOnly
	return c
}

// wordOfName splits snake_case, kebab-case and camelCase alike.
var (
	wordOfName    = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	acronymBefore = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
)

func concernsUsers(name string) bool {
	return slices.ContainsFunc(wordOfName.FindAllString(acronymBefore.ReplaceAllString(name, "$1 $2"), -1), func(word string) bool {
		return slices.Contains([]string{"user", "users", "role", "roles"}, strings.ToLower(word))
	})
}

// Classify applies the defaults, then the site's rules, then those of the tool's server.
func (c *Config) Classify(server string, tool *tooldef.Definition, ownName string) Class {
	site, own := c.Tools, c.Servers[server].Tools
	class := Class{Names: []string{tool.Name, ownName}}
	apply := func(byDefault bool, sitePatterns, ownPatterns []string) bool {
		return glob.Apply(slices.Concat(sitePatterns, ownPatterns), byDefault, class.Names...)
	}
	class.LocalOnly = apply(concernsUsers(ownName), site.LocalOnly, own.LocalOnly)
	class.LocalByDefault = class.LocalOnly && !apply(false, site.LocalOnly, own.LocalOnly)
	class.AdminOnly = apply(false, site.AdminOnly, own.AdminOnly)
	class.NeedsApproval = apply(false, site.NeedsApproval, own.NeedsApproval)
	class.ReadOnly = apply(tool.ReadOnly, site.ReadOnly, own.ReadOnly)
	class.Confirm = apply(!class.ReadOnly && tool.Destructive, site.Confirm, own.Confirm)
	class.Asks = apply(false, site.Asks, own.Asks)
	class.Whole = apply(ownName == "get_object" || ownName == "export_configuration", site.Whole, own.Whole)
	class.Unlogged = apply(false, site.Unlogged, own.Unlogged)
	if earlier := c.held[server]; earlier != nil {
		return class.Stricter(earlier.Classify(server, tool, ownName))
	}
	return class
}
