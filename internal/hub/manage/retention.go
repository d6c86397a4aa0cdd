package manage

import (
	"fmt"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/archive/location"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

const maxRetentionDays = 36_500

// retention fills in the settings of the daily pruning.
func (p *plan) retention(said *Settings, next *events.Settings) {
	current := p.state.Settings
	next.RetentionDays = pick(p, said.RetentionDays, current.RetentionDays, 0)
	next.Archive = strings.TrimSpace(pick(p, said.Archive, current.Archive, ""))
	if next.RetentionDays < 0 || next.RetentionDays > maxRetentionDays {
		p.ok(invalid("retentionDays must be 0 to %d, not %d", maxRetentionDays, next.RetentionDays))
	}
	if next.RetentionDays > 0 || next.Archive != "" {
		p.ok(CheckArchive(next.Archive))
	}
}

// CheckArchive refuses anything but an archive's location or events.NoArchive.
func CheckArchive(where string) error {
	if where == "" {
		return invalid("archive must say where pruned events go: a folder, an s3:// URL, or %s to discard them", events.NoArchive)
	}
	if _, err := location.Parse(where); err != nil && where != events.NoArchive {
		return invalid("%v", err)
	}
	return nil
}

func eventsDiscardedBy(s *projections.State, changed events.SettingsChanged) string {
	was, next := s.Settings, changed.Settings
	if next.RetentionDays == 0 || next.Archive != events.NoArchive || was.Archive == next.Archive && was.RetentionDays == next.RetentionDays {
		return ""
	}
	return fmt.Sprintf("Within a minute, the hub starts to discard for good the record of calls older than %s.", counted(next.RetentionDays, "day"))
}

// forStore refuses to turn on a pruning that the hub's store cannot do.
func (h *Hub) forStore(decide ledger.Decision) ledger.Decision {
	if _, ok := h.Ledger.Store.(events.Pruner); ok {
		return decide
	}
	return func(s *projections.State) ([]events.Body, error) {
		facts, err := decide(s)
		prunes := slices.ContainsFunc(facts, func(fact events.Body) bool {
			changed, _ := fact.(events.SettingsChanged)
			return changed.Settings.RetentionDays > 0
		})
		if prunes {
			return nil, invalid("retentionDays must be 0: %v", events.ErrCannotPrune)
		}
		return facts, err
	}
}
