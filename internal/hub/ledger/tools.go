package ledger

import (
	"sync"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Tools is one role's site tools, worked out once per change rather than per request.
type Tools struct {
	List                projections.ToolList
	readOnly, readWrite func() []rawjson.Value
}

// Listings returns the definitions to list for an access. The caller must not change them.
func (t *Tools) Listings(access events.Access) []rawjson.Value {
	if access == events.ReadWrite {
		return t.readWrite()
	}
	return t.readOnly()
}

type toolCache struct {
	mu      sync.Mutex
	version uint64
	byRole  map[*projections.Role]*Tools
}

// Tools returns the site tools of a person's role. Call it inside View.
func (l *Ledger) Tools(s *projections.State, personID string) *Tools {
	role, cache := s.RoleOf(personID), &l.tools
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byRole == nil || cache.version != s.ToolsVersion() {
		cache.byRole, cache.version = map[*projections.Role]*Tools{}, s.ToolsVersion()
	}
	if cache.byRole[role] == nil {
		list := s.Tools(role)
		cache.byRole[role] = &Tools{list, listings(list, events.ReadOnly), listings(list, events.ReadWrite)}
	}
	return cache.byRole[role]
}

func listings(list projections.ToolList, access events.Access) func() []rawjson.Value {
	return sync.OnceValue(func() (definitions []rawjson.Value) {
		for _, tool := range list.For(access) {
			definitions = append(definitions, rawjson.Value(tool.Listing()))
		}
		return definitions
	})
}
