// Package glob matches names against the patterns of site.yaml. The hub and
// the connector share it, so they agree on what a Role Map entry matches.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Match reports whether name fits pattern, ignoring case and surrounding spaces.
func Match(pattern, name string) bool {
	if pattern == "*" {
		return true
	}
	pattern, name = fold(pattern), fold(name)
	matched, _ := path.Match(pattern, name)
	return matched || pattern == name
}

// Check returns an error if pattern is malformed.
func Check(pattern string) error {
	if _, err := path.Match(fold(pattern), ""); err != nil || fold(pattern) == "" {
		return fmt.Errorf("%q is not a valid pattern; use a name, with * or ? as wildcards", pattern)
	}
	return nil
}

// Apply adjusts a default verdict on something with one or more names: a pattern
// that matches turns it on, a "!pattern" turns it off, and the last match decides.
func Apply(patterns []string, verdict bool, names ...string) bool {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		if slices.ContainsFunc(names, func(name string) bool { return Match(pattern, name) }) {
			verdict = !negated
		}
	}
	return verdict
}

// Same reports whether two names differ only in case, surrounding spaces or how their accents are stored.
func Same(a, b string) bool { return fold(a) == fold(b) }

// fold also hides slashes, which path.Match would keep a wildcard from crossing.
func fold(text string) string {
	return strings.ReplaceAll(norm.NFC.String(strings.ToLower(strings.TrimSpace(text))), "/", "\x00")
}
