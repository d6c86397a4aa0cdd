package siteconfig

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/glob"
)

// keepComments gives a list that replaces another under key the old one's comments and style. A comment goes where
// its entry goes. Those of a removed entry go above the next that stays, or else above the key.
func keepComments(key, old, list *yaml.Node) {
	var orphans string
	unclaimed := slices.Clone(list.Content)
	for _, entry := range old.Content {
		name := nameOf(entry)
		at := slices.IndexFunc(unclaimed, func(other *yaml.Node) bool { return glob.Same(nameOf(other), name) })
		if at < 0 {
			orphans = joinLines(orphans, leftBy(entry))
			continue
		}
		heir := unclaimed[at]
		unclaimed = slices.Delete(unclaimed, at, at+1)
		inherit(heir, entry)
		heir.HeadComment = joinLines(orphans, heir.HeadComment)
		orphans = ""
	}
	key.HeadComment = joinLines(key.HeadComment, old.HeadComment, orphans)
	key.FootComment = joinLines(old.FootComment, key.FootComment)

	wasBlock := len(old.Content) > 0 && old.Style&yaml.FlowStyle == 0
	if wasBlock || slices.ContainsFunc(list.Content, hasComments) {
		list.Style = 0
	}
	// The encoder writes the comment of the key's line from the key before a block, and from the list after brackets.
	beside := strings.TrimSpace(key.LineComment + " " + old.LineComment)
	key.LineComment = beside
	if len(list.Content) == 0 || list.Style&yaml.FlowStyle != 0 {
		key.LineComment = ""
		list.LineComment = beside
	}
}

// nameOf returns the user or the Hub role that an entry is about.
func nameOf(entry *yaml.Node) string {
	entry = cmp.Or(entry.Alias, entry)
	for pair := range slices.Chunk(entry.Content, 2) {
		if glob.Same(pair[0].Value, "hubRole") {
			return pair[1].Value
		}
	}
	return entry.Value
}

// inherit gives heir the comments of entry, and of each of its members.
func inherit(heir, entry *yaml.Node) {
	heir.HeadComment, heir.LineComment, heir.FootComment = entry.HeadComment, entry.LineComment, entry.FootComment
	if heir.Kind != yaml.MappingNode || entry.Kind != yaml.MappingNode {
		return
	}
	heir.Style = entry.Style
	for pair := range slices.Chunk(entry.Content, 2) {
		for heirs := range slices.Chunk(heir.Content, 2) {
			if glob.Same(heirs[0].Value, pair[0].Value) {
				inherit(heirs[0], pair[0])
				inherit(heirs[1], pair[1])
			}
		}
	}
}

// leftBy returns the comments of a removed entry. Those beside it name it, so that they are not read as another's.
func leftBy(entry *yaml.Node) string {
	var comments func(*yaml.Node) string
	comments = func(node *yaml.Node) string {
		text := node.HeadComment
		if node.LineComment != "" {
			name := strings.Join(strings.Fields(nameOf(entry)), " ")
			text = joinLines(text, "# Removed "+name+": "+strings.TrimLeft(node.LineComment, "# "))
		}
		for _, member := range node.Content {
			text = joinLines(text, comments(member))
		}
		return joinLines(text, node.FootComment)
	}
	return comments(entry)
}

func hasComments(node *yaml.Node) bool {
	return node.HeadComment+node.LineComment+node.FootComment != "" || slices.ContainsFunc(node.Content, hasComments)
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
