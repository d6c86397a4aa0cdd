package tooldef

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"
)

// An alias is what can be kept of a name, two dashes, and the start of its hash.
// Assistants and people's programs remember aliases, so this form must never change.
const (
	// With 80 bits, no site can find a name that has the alias of another site's tool.
	toolHashLength = 16
	// An argument's alias has to differ only from the other names in its own definition.
	argumentHashLength = 6
)

var (
	toolAliasEnding = regexp.MustCompile(`--[0-9a-v]{16}$`)
	notInAlias      = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// ListedName returns the name under which the hub lists a tool. It depends on nothing else, so it is the same
// for every person and node. A name that looks like an alias gets one too, and so cannot pose as another tool.
func ListedName(name string) string {
	if acceptedToolName.MatchString(name) && !IsAlias(name) {
		return name
	}
	return alias(name, "tool", toolHashLength)
}

// IsAlias reports whether a name has the form of a tool's alias.
func IsAlias(name string) bool {
	return MayBeAlias(name) && toolAliasEnding.MatchString(name)
}

// MayBeAlias is a quick test that every alias passes, of a tool or an argument, but for ToolSite.
func MayBeAlias(name string) bool { return strings.Contains(name, "--") }

func alias(name, fallback string, hashLength int) string {
	sum := sha256.Sum256([]byte(name))
	ending := "--" + strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:hashLength])
	stem := strings.Trim(notInAlias.ReplaceAllString(name, "_"), "_-")
	stem = stem[:min(len(stem), maxAcceptedName-len(ending))]
	return cmp.Or(stem, fallback) + ending
}

// aliasArguments returns the alias of each name that cannot be listed as it is. A name that can be always keeps it.
func aliasArguments(names []string) map[string]string {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	aliases := map[string]string{}
	for _, name := range names {
		if aliases[name] != "" || name != Site && acceptedArgumentName.MatchString(name) {
			continue
		}
		listed := name
		if name == Site {
			listed = ToolSite
		}
		for taken[listed] {
			listed = alias(listed, "argument", argumentHashLength)
		}
		taken[listed] = true
		aliases[name] = listed
	}
	return aliases
}
