package siteconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/glob"
	"sitehub/internal/yamlfile"
)

const template = `# This site's settings. A running connector applies a change within two seconds,
# and restarts only the servers that it changes. "site check" tests them.

# The MCP servers of this site: {command, env, dir} or {url, headers}, each with
# an optional prefix for its tools' names. ${VAR} is taken from the environment.
# "resources: true" and "prompts: true" also offer a server's resources and prompts.
%s
hubSignIn:
  useHub: true
  acceptMcpCalls: true
  # Refuse tools that need a confirmation to assistants that cannot show a form.
  requireClientConfirmation: true
  # Take part in rollouts: changes at many sites, which a person confirms once at the Hub.
  acceptRollouts: true
  # Who may call. The first match wins, and hubRole may have * in it.
  # Site roles: viewer (reads), operator, admin. For example:
  #   - {hubRole: Operators, siteRole: operator}
  roleMap: []
  # Hub users, by name, whom this site refuses.
  disabledUsers: []

# Roles of your own, for example
#   stocktaker: {access: read-write, allow: ["*_stock"], deny: ["delete_*"]}
siteRoles: {}

# Patterns that add to how tools are classed; "!pattern" takes away.
#   localOnly  never through the Hub. Default: names with the word user or role
#   adminOnly  needs an administrator's site role
#   readOnly   changes nothing. Default: readOnlyHint is true
#   confirm    the person is asked first. Default: writes, unless destructiveHint is false
#   asks       the server asks the person by itself
#   whole      never cut, never across a tag. Default: get_object, export_configuration
#   unlogged   the Hub logs none of its arguments
#   needsApproval  runs only if a second person has approved the call at the Hub
tools: {}
`

// NewFile returns a commented site.yaml for one server.
func NewFile(server Server) ([]byte, error) {
	return NewFileFor(map[string]Server{"main": server})
}

// NewFileFor returns a commented site.yaml for several servers, by name.
func NewFileFor(servers map[string]Server) ([]byte, error) {
	text, err := yamlfile.Encode(map[string]map[string]Server{"servers": servers})
	return fmt.Appendf(nil, template, text), err
}

// WithSignIn returns the text of a site.yaml with another Hub Sign-In tab.
// Comments and all other settings stay.
func WithSignIn(data []byte, signIn HubSignIn) ([]byte, error) {
	if _, err := Parse(data); err != nil {
		return nil, err
	}
	var document, tab yaml.Node
	if err := errors.Join(yaml.Unmarshal(data, &document), tab.Encode(signIn)); err != nil {
		return nil, err
	}
	_, section := member(document.Content[0], "hubSignIn")
	if section.Kind != yaml.MappingNode {
		*section = yaml.Node{Kind: yaml.MappingNode}
	}
	for pair := range slices.Chunk(tab.Content, 2) {
		for _, entry := range pair[1].Content {
			if entry.Kind == yaml.MappingNode {
				entry.Style = yaml.FlowStyle
			}
		}
		key, old := member(section, pair[0].Value)
		if sameValue(old, pair[1]) {
			continue
		}
		if pair[1].Kind == yaml.SequenceNode {
			keepComments(key, old, pair[1])
		} else {
			inherit(pair[1], old)
		}
		*old = *pair[1]
	}
	edited, err := yamlfile.Encode(&document)
	if err == nil {
		_, err = Parse(edited)
	}
	return spaced(edited), err
}

// member returns a mapping's key of that name and its value, adding them if need be.
func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if glob.Same(pair[0].Value, name) {
			return pair[0], pair[1]
		}
	}
	key, value = &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &yaml.Node{}
	mapping.Content = append(mapping.Content, key, value)
	return key, value
}

func sameValue(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameValue)
}

// spaced puts back the blank line before each top-level comment, which the encoder drops.
func spaced(text []byte) (out []byte) {
	previous := "\n"
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") && previous != "\n" && !strings.HasPrefix(previous, "#") {
			out = append(out, '\n')
		}
		out, previous = append(out, line...), line
	}
	return out
}
