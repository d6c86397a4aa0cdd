package actors

import (
	"strings"

	"sitehub/events"
	"sitehub/internal/wire/tunnel"
)

// maxPrefix is the longest prefix that site.yaml takes.
const maxPrefix = 64

func readPolicy(sent tunnel.Policy) events.Policy {
	sent = sent.Bounded()
	policy := events.Policy{DisabledUsers: sent.DisabledUsers, NeedsApproval: sent.NeedsApproval, Digest: clipLine(sent.Digest)}
	for _, role := range sent.SiteRoles {
		read := events.SiteRole{Name: role.Name, Writes: role.Writes, Administrator: role.Administrator, Allow: role.Allow, Deny: role.Deny}
		for _, rule := range role.Rules {
			read.Rules = append(read.Rules, events.Rule{Tools: rule.Tools, When: rule.When, Effect: rule.Effect, Message: rule.Message})
		}
		policy.SiteRoles = append(policy.SiteRoles, read)
	}
	return policy
}

// noteRuleFacts keeps what rules need to know of a tool. It passes over a prefix that the name does not have.
func (t *toolset) noteRuleFacts(tool tunnel.Tool, name, hash string) {
	if tool.AdminOnly {
		t.AdminOnly = append(t.AdminOnly, hash)
	}
	if tool.Unlogged {
		t.Unlogged = append(t.Unlogged, hash)
	}
	own, prefixed := strings.CutPrefix(name, tool.Prefix)
	if !prefixed || own == "" || tool.Prefix == "" || len(tool.Prefix) > maxPrefix {
		return
	}
	if t.Prefixes == nil {
		t.Prefixes = map[string]string{}
	}
	t.Prefixes[hash] = tool.Prefix
}
