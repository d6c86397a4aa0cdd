package projections

import (
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"sitehub/events"
)

// A replay keeps every toolset and definition there has been. A node runs for
// years, so it calls Shelve to let go of those that no site holds, and keeps
// only where each is in the catalog stream. A site can go back to an old
// toolset without defining it again, so before a node applies an event it reads
// the revisions that Shelved names, and gives them to Unshelve.

const (
	// A toolset outlasts one sweep unused, so that a site which goes back and forth costs no reading.
	minChangesPerSweep = 12
	// reportGrace is how long a toolset that has been defined waits for the report that names it.
	reportGrace = time.Minute
	// The latest variants that no site holds stay, for `hub tools show`.
	maxPastVariants = 1000
	maxPastBytes    = 2 << 20
)

type shelf struct {
	toolsets    map[shelfKey]int64 // revisions of the catalog stream
	definitions map[shelfKey]int64

	changes  int                   // of toolsets, since the last sweep
	expected map[string]bool       // the toolsets of a snapshot that is being restored
	past     []events.ToolsetEntry // variants that left their last toolset, oldest first
}

// A shelfKey is a hash in a fraction of the room that its text takes.
type shelfKey [16]byte

func shelfKeyOf(hash string) shelfKey {
	sum := sha256.Sum256([]byte(hash))
	return shelfKey(sum[:])
}

// Shelve lets go of toolsets and definitions that are not in use. It does
// nothing until enough has changed to pay for a visit to every site.
func (s *State) Shelve(now time.Time) {
	if s.shelf.changes < max(minChangesPerSweep, len(s.sites)/256) {
		return
	}
	s.shelf.changes = 0
	held := s.heldToolsets()
	for hash, set := range s.toolsets {
		switch {
		case held[hash]:
		case set.usedLately:
			set.usedLately = false
		case !set.reported && now.Sub(set.defined) < reportGrace:
		default:
			s.shelveToolset(hash, set)
		}
	}
	s.shelvePastVariants()
}

// noteUse is told of a report that a site takes up or leaves.
func (s *State) noteUse(report *events.Report) {
	if report == nil {
		return
	}
	if set := s.toolsets[report.Toolset]; set != nil {
		set.reported = true
		set.usedLately = true
		s.shelf.changes++
	}
}

func (s *State) heldToolsets() map[string]bool {
	held := map[string]bool{}
	maps.Copy(held, s.shelf.expected)
	for _, site := range s.sites {
		if site.Report != nil {
			held[site.Report.Toolset] = true
		}
		for _, tunnel := range site.Tunnels {
			if tunnel.report != nil { // it is the site's again if a newer tunnel closes
				held[tunnel.report.Toolset] = true
			}
		}
	}
	return held
}

func (s *State) shelveToolset(hash string, set *toolset) {
	delete(s.toolsets, hash)
	s.shelf.toolsets[shelfKeyOf(hash)] = set.revision
	for _, tool := range slices.AppendSeq(slices.Clone(set.flawed), maps.Values(set.tools)) {
		kept := s.variants[tool.ToolsetEntry]
		kept.toolsets--
		if kept.toolsets == 0 {
			s.shelf.past = append(s.shelf.past, tool.ToolsetEntry)
		}
	}
}

func (s *State) shelvePastVariants() {
	var staying []events.ToolsetEntry
	seen := map[events.ToolsetEntry]bool{}
	size := 0
	for _, entry := range slices.Backward(s.shelf.past) {
		kept := s.variants[entry]
		if kept == nil || kept.toolsets > 0 || seen[entry] || s.approved[entry] {
			continue // an approved one stays, so that its approval can be seen and revoked
		}
		seen[entry] = true
		size += len(kept.tool.JSON())
		if len(seen) <= maxPastVariants && size <= maxPastBytes {
			staying = append(staying, entry)
		} else {
			s.shelveVariant(entry)
		}
	}
	slices.Reverse(staying)
	s.shelf.past = staying
}

func (s *State) shelveVariant(entry events.ToolsetEntry) {
	delete(s.variants, entry)
	kept := s.definitions[entry.Definition]
	kept.variants--
	if kept.variants == 0 {
		delete(s.definitions, entry.Definition)
		s.shelf.definitions[shelfKeyOf(entry.Definition)] = kept.revision
	}
}

// Shelved returns, in order, the revisions of the catalog stream that an event
// needs and that the state has let go of. Those events may need others in turn.
func (s *State) Shelved(e *events.Event) []int64 {
	if len(s.shelf.toolsets) == 0 || e.Type != "SettingsReported" && e.Type != "ToolsetDefined" {
		return nil
	}
	body, _ := e.Decode() // Apply reports one that cannot be read
	var revisions []int64
	switch e := body.(type) {
	case events.SettingsReported:
		if s.toolsets[e.Report.Toolset] == nil {
			revisions = append(revisions, s.shelf.toolsets[shelfKeyOf(e.Report.Toolset)])
		}
	case events.ToolsetDefined:
		for _, entry := range e.Tools {
			if s.definitions[entry.Definition] == nil {
				revisions = append(revisions, s.shelf.definitions[shelfKeyOf(entry.Definition)])
			}
		}
	}
	slices.Sort(revisions)
	return slices.DeleteFunc(slices.Compact(revisions), func(revision int64) bool { return revision == 0 })
}

// Unshelve takes back an event of the catalog stream that Shelved asked for.
func (s *State) Unshelve(e *events.Event) error {
	body, err := e.Decode()
	if err == nil {
		s.applyCatalog(body, e.Revision, e.Time)
	}
	return err
}

// Expect keeps what a snapshot's sites hold from being shelved before Restore is given it.
func (s *State) Expect(snapshot Snapshot) {
	s.shelf.expected = map[string]bool{}
	for _, site := range snapshot.Sites {
		if site.Report != nil {
			s.shelf.expected[site.Report.Toolset] = true
		}
		for _, tunnel := range site.Tunnels {
			if tunnel.Report != nil {
				s.shelf.expected[tunnel.Report.Toolset] = true
			}
		}
	}
	for _, entry := range snapshot.Approved {
		s.approved[entry] = true
	}
}
