package tunnel

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"sitehub/internal/rawjson"
)

// MaxPolicy bounds the JSON of a Policy, which every hub node keeps for every site.
const MaxPolicy = 64 << 10

// Policy is who may do what at a site, beyond its Role Map. It is sent where
// both sides have CapabilityRules. The site enforces it, and the hub only records it.
type Policy struct {
	SiteRoles     []SiteRole `json:"siteRoles,omitempty"`
	DisabledUsers []string   `json:"disabledUsers,omitempty"`
	// NeedsApproval names the tools that the site runs only with a second person's approval.
	NeedsApproval []string `json:"needsApproval,omitempty"`
	// Digest stands in for a policy that is past MaxPolicy, so that a change to it still shows.
	Digest string `json:"digest,omitzero"`
}

// SiteRole is what a caller may do at the site.
type SiteRole struct {
	Name          string   `json:"name"`
	Writes        bool     `json:"writes,omitzero"`
	Administrator bool     `json:"administrator,omitzero"`
	Allow         []string `json:"allow,omitzero"` // absent for every tool, and empty for none
	Deny          []string `json:"deny,omitempty"`
	Rules         []Rule   `json:"rules,omitempty"`
}

// Rule is one of a site role's.
type Rule struct {
	Tools   []string `json:"tools"`
	When    string   `json:"when,omitzero"`
	Effect  string   `json:"effect"`
	Message string   `json:"message,omitzero"`
}

// Bounded returns the policy, or its digest if it is too large. A part of one would say what is not so.
func (p Policy) Bounded() Policy {
	encoded := rawjson.Encode(p)
	if len(encoded) <= MaxPolicy {
		return p
	}
	digest := sha256.Sum256(encoded)
	return Policy{Digest: hex.EncodeToString(digest[:])}
}

// WithoutRuleFacts returns the tools for a hub that lacks CapabilityRules.
func WithoutRuleFacts(tools []Tool) []Tool {
	tools = slices.Clone(tools)
	for i := range tools {
		tools[i].Prefix = ""
		tools[i].AdminOnly = false
		tools[i].Unlogged = false
	}
	return tools
}
