// Package audit reads a hub's record without trusting the hub: it filters,
// replays, verifies, exports and copies events.
package audit

import (
	"context"
	"errors"
	"iter"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A Source is a store or a bundle.
type Source interface {
	Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error]
}

// StateAt folds the hub's own projections up to a moment, or to the end if that is zero.
//
// The clocks of a hub's nodes differ, so times are not in order. Each stream is folded
// up to its last event dated at or before the moment: those before it had happened by then too.
func StateAt(ctx context.Context, source Source, at time.Time) (*projections.State, error) {
	ends := map[string]int64{}
	state, whole, err := foldTo(ctx, source, at, ends)
	if err == nil && !whole {
		state, _, err = foldTo(ctx, source, at, ends)
	}
	if err != nil {
		return nil, err
	}
	if state.RootKey == nil {
		return nil, errors.New("the hub did not exist yet at that time")
	}
	return state, state.Unknown
}

// foldTo folds each stream up to the moment, or to its revision in ends, which it moves on.
// The state is not whole if an event that was passed over turned out to be needed.
func foldTo(ctx context.Context, source Source, at time.Time, ends map[string]int64) (_ *projections.State, whole bool, _ error) {
	state := projections.NewState()
	passedOver := map[string]bool{}
	whole = true
	for event, err := range source.Read(ctx, events.Query{Categories: selectable}) {
		if err != nil {
			return nil, false, err
		}
		later := !at.IsZero() && event.Time.After(at)
		if later && event.Revision > ends[event.Stream] {
			passedOver[event.Stream] = true
			continue
		}
		ends[event.Stream] = max(ends[event.Stream], event.Revision)
		whole = whole && !passedOver[event.Stream]
		if !whole {
			continue
		}
		if err := state.Apply(&event); err != nil {
			return nil, false, err
		}
	}
	return state, whole, nil
}

// Holder is a person who holds the MCP grant at a site.
type Holder struct {
	Person string `json:"person"`
	Role   string `json:"role"`
	Tag    string `json:"tag"`
	// Revision is that of the directory event that gave the grant.
	Revision int64  `json:"directoryRevision"`
	CanCall  bool   `json:"canCall"`
	Reason   string `json:"reason,omitzero"`
	SiteRole string `json:"siteRole,omitzero"`

	Ruling     projections.Ruling `json:"ruling,omitzero"`     // of the Hub role's rules
	SiteRuling projections.Ruling `json:"siteRuling,omitzero"` // of the site role's
}

// Holders lists each person and grant through which the hub would have sent a call to site at a moment.
// The tool may be "" and the arguments nil, for any.
func Holders(state *projections.State, site *projections.Site, tool string, arguments rawjson.Object, at time.Time) (holders []Holder) {
	policy := state.PolicyOf(site)
	for _, person := range state.People() {
		role := state.Role(person.Role)
		if role == nil {
			continue
		}
		request := state.RequestFor(person, site, tool, arguments, at)
		permit, refusal := state.Authorize(request)
		atSite := policy.Review(request, role.Name)
		reason := atSite.Reason()
		if refusal != nil {
			reason = refusal.Reason
		}
		for _, grant := range role.GrantsAt(site) {
			holders = append(holders, Holder{
				Person: person.Name, Role: role.Name, Tag: grant.Tag, Revision: grant.Revision, SiteRole: site.SiteRole(role.Name),
				CanCall: reason == "", Reason: reason, Ruling: permit.Ruling, SiteRuling: atSite.Ruling,
			})
		}
	}
	return holders
}
