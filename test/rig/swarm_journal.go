package rig

import (
	"path/filepath"
	"time"

	"sitehub/internal/site/journal"
	"sitehub/internal/wire/statement"
)

// KeepJournals has each site sync every write to a connector's journal on disk before its tool runs.
func (s *Swarm) KeepJournals() { s.journals.Store(new(s.hub.T.TempDir())) }

// journal begins a write in the site's journal, and returns what ends it. One process cannot hold a file
// open for each of thousands of sites, so it opens the journal for each write. That costs a second sync.
func (s *SwarmSite) journal(accepted *statement.Statement) (end func()) {
	folder := s.swarm.journals.Load()
	if folder == nil {
		return func() {}
	}
	kept, err := journal.Load(filepath.Join(*folder, s.Label))
	if err == nil {
		kept.Open(accepted.Nonce)
		err = kept.Begin(accepted.Call, accepted.Nonce, time.Now().UnixMilli(), accepted.Deed())
	}
	if err != nil {
		s.swarm.hub.T.Errorf("the journal of %s: %v", s.Label, err)
		return func() {}
	}
	return func() {
		kept.End(accepted.Call, statement.Ran, "done")
		kept.Close()
	}
}
