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
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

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
	maxName      = 128 // as much as the log keeps
)

// hubTools are the names that no site's tool may take.
var hubTools = []string{
	"list_sites", "search_help", "get_code_wizard_reference", "get_call",
	"start_job", "get_job", "list_jobs", "cancel_job",
}

// Definition is a tool definition, and what the hub makes of it.
type Definition struct {
	Name        string
	Description string
	ReadOnly    bool // readOnlyHint is true
	Destructive bool // destructiveHint is not false
	OwnSite     bool // it has an argument named site
	OwnTag      bool // it has an argument named tag or siteCursor
	JSON        rawjson.Value

	// Flaw, if not nil, says why the inputSchema cannot be repaired. Such a definition has no Listing.
	Flaw error
	// NewlyListable marks a definition that release 0.1.0 withheld for its form.
	NewlyListable bool

	input input
}

// An envelope has every member that the official clients check. They reject a whole
// list for one member of the wrong type.
type envelope struct {
	Name        string        `json:"name"`
	Title       string        `json:"title"`
	Description string        `json:"description"`
	InputSchema rawjson.Value `json:"inputSchema"`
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

// Parse reads a definition that is safe to list. Its error says why the tool must be withheld.
func Parse(data []byte) (*Definition, error) {
	definition, err := Read(data)
	if err != nil {
		return nil, err
	}
	if definition.Flaw != nil {
		return nil, definition.Flaw
	}
	return definition, nil
}

// Read is Parse for the hub's catalog. It also returns a definition with a Flaw, since older connectors
// report those, and older hubs have stored them.
func Read(data []byte) (*Definition, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("its definition is larger than the limit of %d KiB", MaxBytes>>10)
	}
	if !rawjson.Value(data).IsValid() || rawjson.Depth(data) > maxDepth {
		return nil, fmt.Errorf("its definition repeats a member, holds broken text or is nested more than %d deep", maxDepth)
	}
	members, err := readMembers(data)
	if err != nil {
		return nil, errors.New("its definition is not a JSON object")
	}
	tool, err := rawjson.Decode[envelope](members.JSON())
	if err != nil {
		return nil, wrongType(err)
	}
	if err := tool.check(); err != nil {
		return nil, err
	}

	in, flaw := readInput(tool.InputSchema)
	return &Definition{
		Name:          tool.Name,
		Description:   tool.Description,
		ReadOnly:      tool.Annotations.ReadOnly,
		Destructive:   tool.Annotations.Destructive == nil || *tool.Annotations.Destructive,
		OwnSite:       slices.Contains(in.names, Site),
		OwnTag:        slices.Contains(in.names, Tag) || slices.Contains(in.names, SiteCursor),
		JSON:          data,
		Flaw:          flaw,
		NewlyListable: !listedByFirstRelease(data),
		input:         in,
	}, nil
}

// readMembers leaves out what a server wrote for "absent": null, or the empty list that is PHP's empty object.
func readMembers(data []byte) (rawjson.Object, error) {
	members, err := rawjson.ParseObject(data)
	return slices.DeleteFunc(withoutNulls(members), func(m rawjson.Member) bool {
		return string(m.Value) == "[]" && slices.Contains([]string{"annotations", "execution", "_meta"}, m.Name)
	}), err
}

func wrongType(err error) error {
	member := "a member"
	if mistake, ok := errors.AsType[*json.SemanticError](err); ok {
		member = strings.TrimPrefix(string(mistake.JSONPointer), "/")
	}
	return fmt.Errorf("its definition is not a valid MCP tool: %.100s has a value of the wrong type", member)
}

func (e *envelope) check() error {
	invisible := func(r rune) bool { return !unicode.IsPrint(r) }
	switch {
	case strings.TrimSpace(e.Name) == "" || len(e.Name) > maxName || strings.ContainsFunc(e.Name, invisible):
		return fmt.Errorf("its name is not 1 to %d bytes of visible text", maxName)
	case slices.Contains(hubTools, e.Name):
		return errors.New("its name belongs to one of the Hub's own tools; give its server a prefix")
	case e.InputSchema == nil:
		return errNotObject
	case e.Execution.TaskSupport == "required":
		return errors.New("it runs only as an MCP task, which the Hub does not relay")
	}
	for _, icon := range e.Icons {
		if icon.Source == "" || !slices.Contains([]string{"", "light", "dark"}, icon.Theme) {
			return errors.New("one of its icons has no src or an unknown theme")
		}
	}
	return nil
}

var firstReleaseName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// listedByFirstRelease makes those checks of release 0.1.0 that Read does not.
func listedByFirstRelease(data []byte) bool {
	tool, err := rawjson.Decode[struct {
		envelope
		InputSchema struct {
			Type       *string                  `json:"type"`
			Dialect    string                   `json:"$schema"`
			Properties map[string]rawjson.Value `json:"properties"`
			Required   []string                 `json:"required"`
			OneOf      rawjson.Value            `json:"oneOf"`
			AnyOf      rawjson.Value            `json:"anyOf"`
			AllOf      rawjson.Value            `json:"allOf"`
		} `json:"inputSchema"`
	}](data)
	schema := tool.InputSchema
	for _, property := range schema.Properties {
		if kind := property.Kind(); kind != '{' && kind != 't' && kind != 'f' {
			return false
		}
	}
	takes := func(name string) bool {
		return schema.Properties[name] != nil || slices.Contains(schema.Required, name)
	}
	isObject := schema.Type == nil || *schema.Type == "object"
	isPlain := schema.OneOf == nil && schema.AnyOf == nil && schema.AllOf == nil
	hasNameForSite := !takes(Site) || !takes(ToolSite)
	return err == nil && firstReleaseName.MatchString(tool.Name) && isObject && isPlain && hasNameForSite
}
