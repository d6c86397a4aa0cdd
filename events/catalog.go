package events

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// The events of the catalog stream, which stores what many sites have in common once.
type (
	// ToolDefined holds a tool definition as its server wrote it.
	ToolDefined struct {
		fact
		Tool       string          `json:"tool"`
		Hash       string          `json:"hash"`
		Definition json.RawMessage `json:"definition"`
	}
	// ToolsetDefined holds the tools of one or more sites.
	ToolsetDefined struct {
		fact
		Hash         string         `json:"hash"`
		Tools        []ToolsetEntry `json:"tools"`
		Instructions []Instructions `json:"instructions,omitempty"`
		// Prefixes holds what the site has put before the names of tools, by the hashes of their definitions.
		Prefixes map[string]string `json:"prefixes,omitempty"`
		// AdminOnly holds the hashes of the definitions that only a site's administrators may run.
		AdminOnly []string `json:"adminOnly,omitempty"`
		// Unlogged holds the hashes of the definitions whose arguments stay out of the log.
		Unlogged []string `json:"unlogged,omitempty"`
	}
	// ToolApproved lets a definition, so classed, be listed and called while approveToolChanges is on.
	ToolApproved struct {
		fact
		Tool string `json:"tool"`
		ToolsetEntry
	}
	// ToolApprovalRevoked undoes an approval.
	ToolApprovalRevoked struct {
		fact
		Tool string `json:"tool"`
		ToolsetEntry
	}
)

// ToolsetEntry is a definition and how a site classes it.
type ToolsetEntry struct {
	Definition string `json:"definition"` // its hash
	ReadOnly   bool   `json:"readOnly,omitzero"`
	Confirm    bool   `json:"confirm,omitzero"`
	Asks       bool   `json:"asks,omitzero"`
	Whole      bool   `json:"whole,omitzero"`
}

// ID names a definition together with its class, which is what administrators approve.
func (e ToolsetEntry) ID() string {
	return Hash(sha256.Sum256(fmt.Appendf(nil, "%s %t %t %t %t", e.Definition, e.ReadOnly, e.Confirm, e.Asks, e.Whole))).String()
}

// Instructions are what one server tells assistants about the use of its tools.
type Instructions struct {
	Text        string   `json:"text"`
	Definitions []string `json:"definitions"` // the hashes of those tools
}

// ToolChange is a tool that a site added, changed or removed.
type ToolChange struct {
	Tool string       `json:"tool"`
	From ToolsetEntry `json:"from,omitzero"`
	To   ToolsetEntry `json:"to,omitzero"`
}
