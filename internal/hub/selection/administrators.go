package selection

import (
	"sitehub/events"
	"sitehub/projections"
)

// AcrossHub returns the selection for an administrator's change, which takes sites whether or not they hold a grant there.
func (s Selection) AcrossHub() Selection {
	s.acrossHub = true
	return s
}

func (s Selection) scope(state *projections.State, personID string) projections.Scope {
	if s.acrossHub {
		return projections.WholeHub
	}
	return state.ScopeOf(personID)
}

func (s Selection) checkLabels(state *projections.State, personID string) *projections.Refusal {
	if !s.acrossHub {
		return state.CheckLabels(personID, s.Sites)
	}
	for _, label := range s.Sites {
		if state.Site(label) == nil {
			return projections.Refuse(events.NotFound, "there is no site %.100q", label)
		}
	}
	return nil
}
