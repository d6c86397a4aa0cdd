package rules

import (
	"fmt"
	"slices"

	"sitehub/internal/glob"
)

// Rights are the tools that a site role may run, whatever the arguments. The
// connector enforces them, and the hub reads them to say what a site will answer.
type Rights struct {
	Role                  string
	Writes, Administrator bool
	Allow                 []string // nil for every tool
	Deny                  []string
}

// Needs are what a tool asks of a site role.
type Needs struct {
	Names                 []string // at the hub, and then at its server
	Writes, Administrator bool
}

// Forbid returns why the role may not run a tool, or "".
func (r Rights) Forbid(tool Needs) string {
	switch {
	case tool.Administrator && !r.Administrator:
		return fmt.Sprintf("'%s' needs an administrator, and the site role '%s' is not one", tool.Names[0], r.Role)
	case tool.Writes && !r.Writes:
		return fmt.Sprintf("'%s' may change something, and the site role '%s' only reads", tool.Names[0], r.Role)
	case !glob.Apply(r.Allow, r.Allow == nil, tool.Names...), glob.Apply(r.Deny, false, tool.Names...):
		return fmt.Sprintf("the site role '%s' may not run '%s'", r.Role, tool.Names[0])
	}
	return ""
}

// IsAmong reports whether a site's list of users has a person, by name or id.
func IsAmong(users []string, name, id string) bool {
	return slices.ContainsFunc(users, func(user string) bool { return glob.Same(user, name) || glob.Same(user, id) })
}

// AtSiteRole says why the rules of a site role refuse a call. It leaves out the Failure, which is not for the log.
func (v Verdict) AtSiteRole(role string) string {
	switch {
	case v.Number == 0:
		return fmt.Sprintf("the rules of the site role '%s' could not judge it", role)
	case v.Failure != nil:
		return fmt.Sprintf("rule %d of the site role '%s' could not judge it", v.Number, role)
	}
	return fmt.Sprintf("rule %d of the site role '%s' denies it", v.Number, role)
}

// Strays names the patterns that match none of some tools. A misspelt one guards nothing.
func (s *Set) Strays(tools []Tool) []Warning {
	var warnings []Warning
	for i, rule := range s.all() {
		for _, pattern := range rule.Tools {
			alone := compiled{Rule: Rule{Tools: []string{pattern}}}
			if !slices.ContainsFunc(tools, alone.names) {
				warnings = append(warnings, Warning{i + 1, fmt.Sprintf("Rule %d has the pattern %q, which matches no tool.", i+1, pattern)})
			}
		}
	}
	return warnings
}
