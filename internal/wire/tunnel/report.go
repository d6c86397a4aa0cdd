package tunnel

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"sitehub/internal/rawjson"
)

// Report is a site's settings. Its payload is a JSON array of Tool, left out
// when the hub already holds the toolset. A site waits for Reported before it
// sends another, so a small report cannot overtake a large one.
type Report struct {
	UseHub                    bool           `json:"useHub"`
	AcceptMCPCalls            bool           `json:"acceptMcpCalls"`
	RequireClientConfirmation bool           `json:"requireClientConfirmation"`
	AcceptRollouts            bool           `json:"acceptRollouts,omitzero"`
	RoleMap                   []RoleMapEntry `json:"roleMap"`
	Servers                   []Server       `json:"servers,omitempty"`
	Withheld                  []Withheld     `json:"withheld,omitempty"`
	Policy                    Policy         `json:"policy,omitzero"`
	Condition                 Condition      `json:"condition,omitzero"`
}

// Condition is what someone who could log in at a site would look at first. It is sent where both sides have CapabilityCondition.
type Condition struct {
	Platform      string `json:"platform,omitzero"`      // such as linux/amd64
	SettingsHash  string `json:"settingsHash,omitzero"`  // the hex SHA-256 of the settings file that is in use
	SettingsError string `json:"settingsError,omitzero"` // what is wrong with the file as it is now, quoting none of it
	DiskError     string `json:"diskError,omitzero"`     // why the site's folder takes no writes
}

// Health replaces the Servers of the last Report, where both sides have CapabilityHealth.
// A site waits for Reported after it too.
type Health struct {
	Servers []Server `json:"servers"`
}

// Reported acknowledges a Report or a Health. The hub may log it later.
type Reported struct {
	Toolset string `json:"toolset"` // that the next Report may leave out
}

// RoleMapEntry maps the Hub roles that match a pattern to a role at the site.
type RoleMapEntry struct {
	HubRole  string `json:"hubRole"`
	SiteRole string `json:"siteRole"`
}

// Server is the health of one of the site's MCP servers.
type Server struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Problem string `json:"problem,omitzero"`
}

// Withheld is a tool that the site does not offer through the hub.
type Withheld struct {
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// Tool is a definition and how the site classes it.
type Tool struct {
	Definition rawjson.Value `json:"definition"`
	ReadOnly   bool          `json:"readOnly,omitzero"`
	Confirm    bool          `json:"confirm,omitzero"`
	Asks       bool          `json:"asks,omitzero"`
	Whole      bool          `json:"whole,omitzero"`

	// Where both sides have CapabilityInstructions, the tools of a server that
	// gives instructions share a Server number, from 1, and the first has the text.
	Server       int    `json:"server,omitzero"`
	Instructions string `json:"instructions,omitzero"`

	// These are sent where both sides have CapabilityRules.
	Prefix    string `json:"prefix,omitzero"` // that the site has put before the server's name for it
	AdminOnly bool   `json:"adminOnly,omitzero"`
	Unlogged  bool   `json:"unlogged,omitzero"` // the hub is to log none of its arguments
}

// Limits on the bytes of instructions.
const (
	MaxInstructions     = 8 << 10 // of one server
	MaxSiteInstructions = 64 << 10
)

// WithoutInstructions returns the tools for a hub that lacks CapabilityInstructions.
func WithoutInstructions(tools []Tool) []Tool {
	tools = slices.Clone(tools)
	for i := range tools {
		tools[i].Server = 0
		tools[i].Instructions = ""
	}
	return tools
}

// ToolsetHash names a list of tools.
func ToolsetHash(tools []Tool) string {
	hash := sha256.New()
	for _, t := range tools {
		fmt.Fprintf(hash, "%x %t %t %t %t\n", sha256.Sum256(t.Definition), t.ReadOnly, t.Confirm, t.Asks, t.Whole)
		if t.Server != 0 {
			fmt.Fprintf(hash, "%d %x\n", t.Server, sha256.Sum256([]byte(t.Instructions)))
		}
		if t.Prefix != "" || t.AdminOnly {
			fmt.Fprintf(hash, "rules %t %x\n", t.AdminOnly, t.Prefix)
		}
		if t.Unlogged {
			fmt.Fprintln(hash, "unlogged")
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}
