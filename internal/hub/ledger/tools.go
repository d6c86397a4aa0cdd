package ledger

import (
	"crypto/sha256"
	"maps"
	"sync"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Tools is one role's site tools, worked out once per change rather than per request.
type Tools struct {
	List                projections.ToolList
	Compact             bool   // assistants are listed none of them
	version             uint64 // of the role's tools
	readOnly, readWrite listing
}

// A listing is what one access is shown. Each part is worked out at its first use.
type listing struct {
	definitions func() []rawjson.Value
	digest      func() [sha256.Size]byte
}

// Listings returns the definitions to list for an access. The caller must not change them.
func (t *Tools) Listings(access events.Access) []rawjson.Value {
	return t.shownTo(access).definitions()
}

// Digest stands for Listings, so that any number of streams can tell cheaply whether their list has changed.
func (t *Tools) Digest(access events.Access) [sha256.Size]byte { return t.shownTo(access).digest() }

func (t *Tools) shownTo(access events.Access) listing {
	if access == events.ReadWrite {
		return t.readWrite
	}
	return t.readOnly
}

type toolCache struct {
	mu     sync.Mutex
	byRole map[*projections.Role]*Tools
}

// Tools returns the site tools of a person's role. It returns the same pointer
// for as long as they cannot have changed. Call it inside View.
func (l *Ledger) Tools(s *projections.State, personID string) *Tools {
	return l.RoleTools(s, s.RoleOf(personID))
}

// RoleTools is Tools for a role, which may be nil.
func (l *Ledger) RoleTools(s *projections.State, role *projections.Role) *Tools {
	l.tools.mu.Lock()
	defer l.tools.mu.Unlock()
	if kept := l.tools.byRole[role]; kept != nil && kept.version == role.ToolsVersion() {
		return kept
	}
	list := s.Tools(role)
	tools := &Tools{
		List: list, Compact: role.Compact(), version: role.ToolsVersion(),
		readOnly:  newListing(list, events.ReadOnly, s.Differing(role, events.ReadOnly)),
		readWrite: newListing(list, events.ReadWrite, s.Differing(role, events.ReadWrite)),
	}
	l.tools.byRole[role] = tools
	return tools
}

// dropStale lets go of the lists that a change has outdated, and of those of removed roles.
func (c *toolCache) dropStale(s *projections.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byRole, func(role *projections.Role, tools *Tools) bool {
		return role != nil && (s.Role(role.Name) != role || role.ToolsVersion() != tools.version)
	})
}

func newListing(list projections.ToolList, access events.Access, differing map[string]bool) listing {
	definitions := sync.OnceValue(func() (definitions []rawjson.Value) {
		for _, tool := range list.For(access) {
			definition := rawjson.Value(tool.Listing())
			if differing[tool.Name()] {
				definition = sayingItDiffers(definition, list.HubName(projections.FindTools))
			}
			definitions = append(definitions, definition)
		}
		return definitions
	})
	digest := sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(rawjson.Array(definitions())) })
	return listing{definitions, digest}
}

// sayingItDiffers gives no count of sites, which would change the list each time that one joins.
func sayingItDiffers(definition rawjson.Value, findTools string) rawjson.Value {
	tool, _ := rawjson.ParseObject(definition) // the hub wrote it
	note := " This tool differs between your sites; " + findTools + " gives each definition and its sites."
	return tool.With("description", rawjson.String(tool.Text("description")+note)).JSON()
}
