package mcpwire

import (
	"slices"
	"strings"

	"sitehub/internal/rawjson"
)

// IsOwnMeta reports whether a member of _meta could pass for one of Sitehub's, however its case is folded.
func IsOwnMeta(name string) bool {
	return strings.HasPrefix(strings.ToLower(strings.ToUpper(name)), "sitehub/")
}

// WithoutOwnMeta takes Sitehub's members, other than those kept, out of the
// _meta of what a server sent. It reports whether it changed anything.
func WithoutOwnMeta(sent rawjson.Object, kept ...string) (_ rawjson.Object, changed bool) {
	forged := func(m rawjson.Member) bool { return IsOwnMeta(m.Name) && !slices.Contains(kept, m.Name) }
	for _, member := range sent {
		if !strings.EqualFold(member.Name, "_meta") || member.Value.Kind() != '{' {
			continue
		}
		meta, err := rawjson.ParseObject(member.Value)
		if err != nil { // it repeats a name, so there is no telling what a reader would find in it
			sent = sent.Without(member.Name)
			changed = true
		} else if slices.ContainsFunc(meta, forged) {
			sent = sent.With(member.Name, slices.DeleteFunc(meta, forged).JSON())
			changed = true
		}
	}
	return sent, changed
}
