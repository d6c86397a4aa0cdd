package ledger

import (
	"sync"

	"sitehub/projections"
)

// A vocabularyCache holds the vocabularies of one version of the state.
type vocabularyCache struct {
	mu      sync.Mutex
	version uint64
	byRole  map[*projections.Role]projections.Vocabulary
}

// Vocabulary returns the attribute keys and tags of a person's sites, worked out once per change and role.
// The caller must not change it. Call it inside View.
func (l *Ledger) Vocabulary(s *projections.State, personID string) projections.Vocabulary {
	cache := &l.vocabularies
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byRole == nil || cache.version != s.VocabularyVersion() {
		cache.version = s.VocabularyVersion()
		cache.byRole = map[*projections.Role]projections.Vocabulary{}
	}
	role := s.RoleOf(personID)
	vocabulary, kept := cache.byRole[role]
	if !kept {
		vocabulary = s.Vocabulary(role.Scope())
		cache.byRole[role] = vocabulary
	}
	return vocabulary
}
