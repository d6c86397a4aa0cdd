package siteconfig

import (
	"fmt"
	"slices"
	"strings"

	"sitehub/internal/glob"
)

// Shadowed returns a sentence for each Role Map entry that can never apply, because an earlier one matches all that it does.
// Such a file is valid.
func (h HubSignIn) Shadowed() (sentences []string) {
	for i, entry := range h.RoleMap {
		first := slices.IndexFunc(h.RoleMap[:i], func(earlier RoleMapEntry) bool { return covers(earlier.HubRole, entry.HubRole) })
		if first >= 0 {
			const shadowed = "Role Map entry %d (%s) never applies, because entry %d (%s) matches first."
			sentences = append(sentences, fmt.Sprintf(shadowed, i+1, entry.HubRole, first+1, h.RoleMap[first].HubRole))
		}
	}
	return sentences
}

// covers reports whether a pattern is certain to match every name that a later one does.
func covers(pattern, later string) bool {
	const special = `?[\`
	switch {
	case glob.Same(pattern, later), glob.Same(pattern, "*"):
		return true
	case strings.ContainsAny(later, `[\`):
		return false
	case strings.ContainsAny(later, "*?") && strings.ContainsAny(pattern, special):
		return false // only a star is sure to match whatever a wildcard stands for
	}
	return glob.Match(pattern, later)
}
