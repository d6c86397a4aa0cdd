package siteconfig

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/yamlfile"
)

var errSharedTools = errors.New("its tools section is shared through a YAML anchor, so edit tools.needsApproval in the file")

// WithNeedsApproval returns the text of a site.yaml with other patterns in tools.needsApproval. Comments and all
// other settings stay. With no patterns the key goes, since a connector of release 0.1.0 rejects it.
func WithNeedsApproval(data []byte, patterns []string) ([]byte, error) {
	held, err := Parse(data)
	if err != nil || slices.Equal(held.Tools.NeedsApproval, patterns) {
		return data, err
	}
	var document, list yaml.Node
	if err := errors.Join(yaml.Unmarshal(data, &document), list.Encode(patterns)); err != nil {
		return nil, err
	}
	_, section := member(document.Content[0], "tools")
	if section.Kind == yaml.AliasNode || section.Anchor != "" {
		return nil, errSharedTools
	}
	if section.Kind != yaml.MappingNode {
		*section = yaml.Node{Kind: yaml.MappingNode}
	}
	key, old := member(section, "needsApproval")
	if old.Anchor != "" {
		return nil, errSharedTools
	}
	if len(patterns) == 0 {
		at := slices.Index(section.Content, key)
		section.Content = slices.Delete(section.Content, at, at+2)
	} else {
		list.Style = old.Style
		keepComments(key, old, &list)
		*old = list
	}

	edited, err := yamlfile.Encode(&document)
	if err != nil {
		return nil, err
	}
	config, err := Parse(edited)
	if err == nil && !slices.Equal(config.Tools.NeedsApproval, patterns) { // a merge key still gives them
		err = errSharedTools
	}
	return spaced(edited), err
}
