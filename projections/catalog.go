package projections

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
)

type catalog struct {
	definitions map[string]*tooldef.Definition // by hash
	toolsets    map[string]map[string]Tool     // by hash, then by the tool's name
	firstSeen   map[Tool]time.Time             // of every variant there has been
	approved    map[events.ToolsetEntry]bool
}

// Tool is a definition as one site classes it.
type Tool struct {
	events.ToolsetEntry
	definition *tooldef.Definition
}

// Name is the tool's name.
func (t Tool) Name() string { return t.definition.Name }

// Description is the tool's description as its server wrote it.
func (t Tool) Description() string { return t.definition.Description }

// TakesTag reports whether the tool can run across a tag.
func (t Tool) TakesTag() bool {
	return t.ReadOnly && !t.Confirm && !t.Asks && !t.Whole && !t.definition.OwnTag
}

// JSON is the definition as its server wrote it.
func (t Tool) JSON() rawjson.Value { return t.definition.JSON }

// Listing is the definition that the hub lists for the tool.
func (t Tool) Listing() json.RawMessage { return json.RawMessage(t.definition.Listing(t.TakesTag())) }

func (t Tool) coveredBy(access events.Access) bool { return t.ReadOnly || access == events.ReadWrite }

func newCatalog() catalog {
	return catalog{
		definitions: map[string]*tooldef.Definition{}, toolsets: map[string]map[string]Tool{},
		firstSeen: map[Tool]time.Time{}, approved: map[events.ToolsetEntry]bool{},
	}
}

func (s *State) applyCatalog(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.ToolDefined:
		if definition, err := tooldef.Parse(e.Definition); err == nil && !s.HasDefinition(e.Hash) {
			s.definitions[e.Hash] = definition
		}
	case events.ToolsetDefined:
		tools := make(map[string]Tool, len(e.Tools))
		for _, entry := range e.Tools {
			if definition := s.definitions[entry.Definition]; definition != nil {
				tool := Tool{entry, definition}
				if tools[definition.Name] = tool; s.firstSeen[tool].IsZero() {
					s.firstSeen[tool] = at
				}
			}
		}
		s.toolsets[e.Hash] = tools
	case events.ToolApproved:
		s.approved[e.ToolsetEntry] = true
		s.toolsVersion++
	case events.ToolApprovalRevoked:
		delete(s.approved, e.ToolsetEntry)
		s.toolsVersion++
	}
}

// HasDefinition reports whether the catalog holds the definition with a hash.
func (s *State) HasDefinition(hash string) bool { return s.definitions[hash] != nil }

// HasToolset reports whether the catalog holds the toolset with a hash.
func (s *State) HasToolset(hash string) bool { return s.toolsets[hash] != nil }

func (s *State) toolsOf(site *Site) map[string]Tool {
	if site == nil || site.Report == nil {
		return nil
	}
	return s.toolsets[site.Report.Toolset]
}

// ToolsAt returns the tools that a site last reported, by name.
func (s *State) ToolsAt(site *Site) []Tool { return inKeyOrder(s.toolsOf(site)) }

// A ToolList is the site tools that one role has, one per name.
type ToolList map[string]Tool

// Tools returns the tools at the sites where role holds the MCP grant. Where
// sites differ it has the form that most of them hold. It visits every site,
// so keep the result until ToolsVersion changes.
func (s *State) Tools(role *Role) ToolList {
	holders := map[string]int{}
	for _, site := range s.sites {
		if site.Report != nil && role.Covers(site) {
			holders[site.Report.Toolset]++
		}
	}
	votes := map[Tool]int{}
	for toolset, sites := range holders {
		for _, tool := range s.toolsets[toolset] {
			if s.usable(tool) {
				votes[tool] += sites
			}
		}
	}
	list := ToolList{}
	for _, tool := range slices.SortedFunc(maps.Keys(votes), func(a, b Tool) int {
		return cmp.Or(cmp.Compare(votes[a], votes[b]), compareTools(a, b))
	}) {
		list[tool.Name()] = tool // the last written has the most votes
	}
	return list
}

// compareTools breaks a tie the same way every time, toward the form that allows most.
func compareTools(a, b Tool) int {
	rank := func(t Tool) (n int) {
		for _, allows := range []bool{t.ReadOnly, !t.Confirm, !t.Asks, !t.Whole} {
			if n *= 2; allows {
				n++
			}
		}
		return n
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Definition, b.Definition))
}

// For returns the tools that an access covers, by name.
func (l ToolList) For(access events.Access) []Tool {
	return slices.DeleteFunc(inKeyOrder(l), func(t Tool) bool { return !t.coveredBy(access) })
}

// OutputSchema is the one that the tool's server gives, if any.
func (t Tool) OutputSchema() json.RawMessage {
	members, _ := rawjson.ParseObject(t.definition.JSON)
	return json.RawMessage(members.Get("outputSchema"))
}

// SiteWith returns the label of a person's first site that could run a tool now, or "".
func (s *State) SiteWith(personID, tool string) string {
	role := s.RoleOf(personID)
	for _, site := range s.sites {
		if own, has := s.toolsOf(site)[tool]; has && s.usable(own) && role.Covers(site) && site.Connected() && site.Reason(role.Name) == "" {
			return site.Name
		}
	}
	return ""
}
