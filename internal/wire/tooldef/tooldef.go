// Package tooldef reads a site's MCP tool definition and writes the one that
// the hub lists in its place.
package tooldef

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sitehub/internal/rawjson"
)

// The arguments that the hub adds to a site's tool.
const (
	Site       = "site"
	Tag        = "tag"
	SiteCursor = "siteCursor"
	// ToolSite is the name at the hub of a tool's own "site" argument.
	ToolSite = "toolSite"
)

// Limits on what one site may list.
const (
	MaxBytes     = 256 << 10
	MaxSiteTools = 1000
	MaxSiteBytes = 8 << 20
	maxDepth     = 64
)

// hubTools are the names that no site's tool may take.
var hubTools = []string{
	"list_sites", "search_help", "get_code_wizard_reference", "get_call",
	"start_job", "get_job", "list_jobs", "cancel_job",
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

// Definition is a tool definition that is safe to list.
type Definition struct {
	Name        string
	Description string
	ReadOnly    bool // readOnlyHint is true
	Destructive bool // destructiveHint is not false
	OwnSite     bool // it has an argument named site
	OwnTag      bool // it has an argument named tag or siteCursor
	JSON        rawjson.Value
}

// shape has every member that the official clients check. They reject a whole
// list for one member of the wrong type.
type shape struct {
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	InputSchema *struct {
		Type       rawjson.Value            `json:"type"`
		Dialect    string                   `json:"$schema"`
		Properties map[string]rawjson.Value `json:"properties"`
		Required   []string                 `json:"required"`
		OneOf      rawjson.Value            `json:"oneOf"`
		AnyOf      rawjson.Value            `json:"anyOf"`
		AllOf      rawjson.Value            `json:"allOf"`
	} `json:"inputSchema"`
	Annotations struct {
		Title       string `json:"title"`
		ReadOnly    bool   `json:"readOnlyHint"`
		Destructive *bool  `json:"destructiveHint"`
		Idempotent  bool   `json:"idempotentHint"`
		OpenWorld   bool   `json:"openWorldHint"`
	} `json:"annotations"`
	Icons []struct {
		Source   string   `json:"src"`
		MIMEType string   `json:"mimeType"`
		Sizes    []string `json:"sizes"`
		Theme    string   `json:"theme"`
	} `json:"icons"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
	Meta map[string]rawjson.Value `json:"_meta"`
}

// Hash names a definition by its exact bytes.
func Hash(definition []byte) string {
	sum := sha256.Sum256(definition)
	return hex.EncodeToString(sum[:])
}

// Parse reads a definition. Its error says why the tool must be withheld.
func Parse(data []byte) (*Definition, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("its definition is larger than the limit of %d KiB", MaxBytes>>10)
	}
	if !rawjson.Value(data).IsValid() || rawjson.Depth(data) > maxDepth {
		return nil, fmt.Errorf("its definition repeats a member, holds broken text or is nested more than %d deep", maxDepth)
	}
	tool, err := rawjson.Decode[shape](data)
	if err != nil {
		return nil, fmt.Errorf("its definition is not a valid MCP tool: %w", err)
	}
	if err := tool.check(); err != nil {
		return nil, err
	}
	return &Definition{
		Name:        tool.Name,
		Description: tool.Description,
		ReadOnly:    tool.Annotations.ReadOnly,
		Destructive: tool.Annotations.Destructive == nil || *tool.Annotations.Destructive,
		OwnSite:     tool.takes(Site),
		OwnTag:      tool.takes(Tag) || tool.takes(SiteCursor),
		JSON:        data,
	}, nil
}

func (s *shape) takes(argument string) bool {
	return s.InputSchema.Properties[argument] != nil || slices.Contains(s.InputSchema.Required, argument)
}

func (s *shape) check() error {
	schema := s.InputSchema
	switch {
	case !validName.MatchString(s.Name):
		return errors.New("its name is not 1 to 128 letters, digits, dots, dashes and underscores")
	case slices.Contains(hubTools, s.Name):
		return errors.New("its name belongs to one of the Hub's own tools; give its server a prefix")
	case schema == nil || !rawjson.IsAbsent(schema.Type) && string(schema.Type) != `"object"`:
		return errors.New("its inputSchema does not describe an object")
	case schema.OneOf != nil || schema.AnyOf != nil || schema.AllOf != nil:
		return errors.New("its inputSchema has a top-level oneOf, anyOf or allOf, for which assistants reject a whole tool list")
	case s.takes(Site) && s.takes(ToolSite):
		return errors.New("it has both a site and a toolSite argument, which leaves the Hub no name for its site")
	case s.Execution.TaskSupport == "required":
		return errors.New("it runs only as an MCP task, which the Hub does not relay")
	}
	for name, property := range schema.Properties {
		if kind := property.Kind(); kind != '{' && kind != 't' && kind != 'f' {
			return fmt.Errorf("its argument %.100q has no schema", name)
		}
	}
	for _, icon := range s.Icons {
		if icon.Source == "" || !slices.Contains([]string{"", "light", "dark"}, icon.Theme) {
			return errors.New("one of its icons has no src or an unknown theme")
		}
	}
	return nil
}
