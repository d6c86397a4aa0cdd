package projections

import (
	"encoding/json"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

type catalog struct {
	definitions map[string]*definition // by hash
	toolsets    map[string]*toolset    // by hash
	variants    map[events.ToolsetEntry]*variant
	approved    map[events.ToolsetEntry]bool
	shelf       shelf
}

type definition struct {
	*tooldef.Definition
	revision int64 // of the catalog stream
	variants int   // that have it
}

type variant struct {
	tool      Tool
	firstSeen time.Time
	toolsets  int // that have it
}

type toolset struct {
	tools     map[string]Tool   // by name
	realNames map[string]string // by alias
	flawed    []Tool            // reported by an older connector, and neither listed nor called
	revision  int64             // of the catalog stream
	defined   time.Time

	reported   bool // by any site, since it was defined
	usedLately bool // since the last sweep

	instructions []events.Instructions
	prefixes     map[string]string // by the hash of a definition
	adminOnly    []string          // the hashes of definitions
	unlogged     []string          // likewise
}

// Tool is a definition as one site classes it.
type Tool struct {
	events.ToolsetEntry
	definition *tooldef.Definition
}

// Name is the tool's name at its site.
func (t Tool) Name() string { return t.definition.Name }

// ListedName is the name in an assistant's list: Name, or its alias.
func (t Tool) ListedName() string { return tooldef.ListedName(t.Name()) }

// Description is the tool's description as its server wrote it.
func (t Tool) Description() string { return t.definition.Description }

// TakesTag reports whether the tool can run across a tag.
func (t Tool) TakesTag() bool {
	return t.ReadOnly && !t.Confirm && !t.Asks && !t.Whole && !t.definition.OwnTag
}

// JSON is the definition as its server wrote it.
func (t Tool) JSON() rawjson.Value { return t.definition.JSON }

// Listing is the definition that the hub lists for the tool.
func (t Tool) Listing() json.RawMessage {
	return json.RawMessage(t.definition.Listing(tooldef.Class{ReadOnly: t.ReadOnly, TakesTag: t.TakesTag()}))
}

func (t Tool) coveredBy(access events.Access) bool { return t.ReadOnly || access == events.ReadWrite }

func newCatalog() catalog {
	return catalog{
		definitions: map[string]*definition{},
		toolsets:    map[string]*toolset{},
		variants:    map[events.ToolsetEntry]*variant{},
		approved:    map[events.ToolsetEntry]bool{},
		shelf:       shelf{toolsets: map[shelfKey]int64{}, definitions: map[shelfKey]int64{}},
	}
}

func (s *State) applyCatalog(body events.Body, revision int64, at time.Time) {
	switch e := body.(type) {
	case events.ToolDefined:
		s.define(e, revision)
	case events.ToolsetDefined:
		s.defineToolset(e, revision, at)
	case events.ToolApproved:
		s.approved[e.ToolsetEntry] = true
		s.catalogChanged()
	case events.ToolApprovalRevoked:
		delete(s.approved, e.ToolsetEntry)
		s.catalogChanged()
	}
}

func (s *State) define(e events.ToolDefined, revision int64) {
	if s.definitions[e.Hash] != nil {
		return
	}
	if parsed, err := tooldef.Read(e.Definition); err == nil {
		s.definitions[e.Hash] = &definition{Definition: parsed, revision: revision}
	}
}

func (s *State) defineToolset(e events.ToolsetDefined, revision int64, at time.Time) {
	if s.toolsets[e.Hash] != nil {
		return
	}
	tools := make(map[string]Tool, len(e.Tools))
	for _, entry := range e.Tools {
		if kept := s.variantOf(entry, at); kept != nil {
			tools[kept.tool.Name()] = kept.tool
		}
	}
	set := &toolset{tools: tools, realNames: map[string]string{}, revision: revision, defined: at, usedLately: true, instructions: e.Instructions}
	for _, tool := range inKeyOrder(tools) {
		s.variants[tool.ToolsetEntry].toolsets++
		if listed := tool.ListedName(); listed != tool.Name() {
			set.realNames[listed] = tool.Name()
		}
		if tool.definition.Flaw != nil {
			set.flawed = append(set.flawed, tool)
			delete(tools, tool.Name())
		}
	}
	set.prefixes = e.Prefixes
	set.adminOnly = e.AdminOnly
	set.unlogged = e.Unlogged
	s.toolsets[e.Hash] = set
	s.shelf.changes++
}

// variantOf returns nil for an entry whose definition could not be read.
func (s *State) variantOf(entry events.ToolsetEntry, seen time.Time) *variant {
	defined := s.definitions[entry.Definition]
	if defined != nil && s.variants[entry] == nil {
		s.variants[entry] = &variant{tool: Tool{entry, defined.Definition}, firstSeen: seen}
		defined.variants++
	}
	return s.variants[entry]
}

// HasDefinition reports whether the catalog holds the definition with a hash.
func (s *State) HasDefinition(hash string) bool {
	return s.definitions[hash] != nil || s.shelf.definitions[shelfKeyOf(hash)] != 0
}

// HasToolset reports whether the state has the toolset with a hash at hand. One that it has shelved is defined anew.
func (s *State) HasToolset(hash string) bool { return s.toolsets[hash] != nil }

func (s *State) toolsIn(hash string) map[string]Tool {
	if set := s.toolsets[hash]; set != nil {
		return set.tools
	}
	return nil
}

func (s *State) toolsOf(site *Site) map[string]Tool {
	if site == nil || site.Report == nil {
		return nil
	}
	return s.toolsIn(site.Report.Toolset)
}

// ToolsAt returns the tools that a site last reported, by name.
func (s *State) ToolsAt(site *Site) []Tool { return inKeyOrder(s.toolsOf(site)) }

// ReportOf returns a site's last report, or nil. To the tools that the site withholds it adds those that the hub does.
func (s *State) ReportOf(site *Site) *events.Report {
	if site.Report == nil {
		return nil
	}
	report := *site.Report
	if set := s.toolsets[report.Toolset]; set != nil {
		report.Withheld = slices.Clip(report.Withheld)
		for _, tool := range set.flawed {
			report.Withheld = append(report.Withheld, events.Withheld{Tool: tool.Name(), Reason: tool.definition.Flaw.Error()})
		}
	}
	return &report
}

// OutputSchema is the one that the tool's server gives, if any.
func (t Tool) OutputSchema() json.RawMessage {
	members, _ := rawjson.ParseObject(t.definition.JSON)
	return json.RawMessage(members.Get("outputSchema"))
}
