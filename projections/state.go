// Package projections folds events into state and answers questions from it.
// It has no I/O, no clock and no goroutines, so the live hub and replay cannot
// disagree. Only Apply writes to a State; callers keep the two apart.
package projections

import (
	"errors"
	"strings"

	"sitehub/events"
)

// Categories are the streams that a State is folded from. Calls are not among them.
var Categories = []string{
	events.Directory, events.Credentials, events.Catalog, events.Nodes, events.SiteCategory, events.JobCategory, events.Webhooks,
	events.Rollouts, events.Approvals, events.Erasures,
}

// State is the hub as of some event.
type State struct {
	Directory
	Credentials
	History  History
	Rollouts Rollouts
	Webhooks Webhooks
	catalog
	jobs      jobs
	approvals approvals
	runs      map[string]events.RunStarted

	// Position is that of the last event applied.
	Position events.Position
	// Unknown is set by a directory or credentials event that this release
	// cannot read. It may have been a revocation, so no call may go.
	Unknown error

	revisions    map[string]int64
	toolsVersion uint64
}

// NewState returns the state before any event.
func NewState() *State {
	return &State{
		Directory: newDirectory(), Credentials: newCredentials(), catalog: newCatalog(), jobs: newJobs(),
		runs: map[string]events.RunStarted{}, revisions: map[string]int64{},
	}
}

// Revision returns that of the last event applied from a stream of which a hub has one.
func (s *State) Revision(stream string) int64 { return s.revisions[stream] }

// ToolsVersion changes whenever someone's tool list may have.
func (s *State) ToolsVersion() uint64 { return s.toolsVersion }

// Apply folds in the next event of the Categories.
func (s *State) Apply(e *events.Event) error {
	s.Position = e.Position
	category := events.Category(e.Stream)
	if category == e.Stream {
		s.revisions[e.Stream] = e.Revision
	}
	if e.Body == nil && category == events.Credentials {
		return nil // withheld from a bundle
	}
	body, err := e.Decode()
	if errors.Is(err, events.ErrUnknownType) {
		if category == events.Directory || category == events.Credentials {
			s.Unknown = err
		}
		return nil
	} else if err != nil {
		return err
	}
	s.History.apply(body, e.Time)
	s.Rollouts.Apply(body, e.Time)
	s.Rollouts.sweep(e.Time)
	s.approvals.apply(body, e.Time)
	switch category {
	case events.Directory:
		approving := s.Settings.ApproveToolChanges
		if s.applyChange(change{body, e.Revision, e.Time}); s.Settings.ApproveToolChanges && !approving {
			s.approveWhatSitesHold()
		}
	case events.Credentials:
		s.applyCredential(body, e.Time)
		s.forgetDead(e.Time)
	case events.Catalog:
		s.applyCatalog(body, e.Revision, e.Time)
	case events.Webhooks:
		s.Webhooks.apply(body, e.Time)
	case events.Nodes:
		s.applyRun(body, e.Time)
	case events.SiteCategory:
		s.applySite(body, e.Time)
	case events.Erasures:
		s.applyErasure(body, e.Time)
	case events.JobCategory:
		s.jobs.apply(body, e.Revision, e.Time)
	}
	return nil
}

// Key is the form in which labels and the names of tags, roles and people are compared.
func Key(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
