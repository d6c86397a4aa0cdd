package projections

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sitehub/events"
)

// Snapshot is all that the site streams have left in a State. They are the
// only ones that grow with time rather than with what administrators do, so a
// start-up folds the others afresh and takes this for the rest.
type Snapshot struct {
	Sites    map[string]siteSnapshot `json:"sites"`    // by id
	Approved []events.ToolsetEntry   `json:"approved"` // turning approval on approves what sites have reported
}

type siteSnapshot struct {
	Report      *events.Report    `json:"report,omitzero"`
	Tunnels     []tunnelSnapshot  `json:"tunnels,omitempty"`
	LastClose   string            `json:"lastClose,omitzero"`
	CloseCause  events.CloseCause `json:"closeCause,omitzero"`
	Doubts      []events.Doubt    `json:"doubts,omitempty"`
	PausedUntil time.Time         `json:"pausedUntil,omitzero"`
	Opens       int               `json:"opens,omitzero"`

	OfflineSince  time.Time `json:"offlineSince,omitzero"`
	LastConnector string    `json:"lastConnector,omitzero"`
}

type tunnelSnapshot struct {
	events.Tunnel
	Opened   time.Time           `json:"opened"`
	Report   *events.Report      `json:"report,omitzero"`
	HeldBack []events.ReportPart `json:"heldBack,omitempty"`
	Cloned   bool                `json:"cloned,omitzero"`
	Outlived time.Time           `json:"outlived,omitzero"`
}

// Snapshot copies what it needs, so the State may move on.
func (s *State) Snapshot() Snapshot {
	snapshot := Snapshot{Sites: make(map[string]siteSnapshot, len(s.sites)), Approved: slices.Collect(maps.Keys(s.approved))}
	for _, site := range s.sites {
		kept := siteSnapshot{
			Report: site.Report, LastClose: site.LastClose, CloseCause: site.LastCloseCause,
			Doubts: site.Doubts, PausedUntil: site.PausedUntil, Opens: site.Opens,
			OfflineSince: site.OfflineSince, LastConnector: site.LastConnector,
		}
		for _, t := range site.Tunnels {
			kept.Tunnels = append(kept.Tunnels, tunnelSnapshot{t.Tunnel, t.Opened, t.report, t.HeldBack, t.cloned, t.outlived})
		}
		snapshot.Sites[site.ID] = kept
	}
	return snapshot
}

// Restore completes a State that has been given every event up to the
// snapshot's position but those of the site streams.
func (s *State) Restore(snapshot Snapshot, position events.Position) {
	s.Position = position
	s.shelf.expected = nil
	s.catalogChanged()
	for _, entry := range snapshot.Approved {
		s.approved[entry] = true
	}
	for _, site := range s.sites {
		kept := snapshot.Sites[site.ID]
		s.setReport(site, kept.Report)
		site.LastClose = kept.LastClose
		site.LastCloseCause = cmp.Or(kept.CloseCause, events.CloseCauseOf(kept.LastClose))
		site.Doubts = kept.Doubts
		site.PausedUntil = kept.PausedUntil
		site.Opens = kept.Opens
		site.OfflineSince = kept.OfflineSince
		site.LastConnector = kept.LastConnector
		for _, t := range kept.Tunnels {
			site.Tunnels = append(site.Tunnels, Tunnel{t.Tunnel, t.Opened, t.HeldBack, t.Report, t.Cloned, t.Outlived})
		}
	}
}
