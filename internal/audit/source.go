// Package audit reads a hub's record without trusting the hub: it filters,
// replays, verifies, exports and copies events.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"sitehub/events"
	"sitehub/projections"
)

// A Source is a store or a bundle.
type Source interface {
	Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error]
}

// StateAt folds the hub's own projections up to a moment, or to the end if that is zero.
func StateAt(ctx context.Context, source Source, at time.Time) (*projections.State, error) {
	state := projections.NewState()
	for event, err := range source.Read(ctx, events.Query{Categories: selectable}) {
		if err != nil {
			return nil, err
		}
		if !at.IsZero() && event.Time.After(at) {
			break
		}
		if err := state.Apply(&event); err != nil {
			return nil, err
		}
	}
	if state.RootKey == nil {
		return nil, errors.New("the hub did not exist yet at that time")
	}
	return state, state.Unknown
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
}

// Holders lists each person and grant through which the hub would have sent a call to site at a moment.
func Holders(state *projections.State, site *projections.Site, at time.Time) (holders []Holder) {
	for _, person := range state.People() {
		role := state.Role(person.Role)
		if role == nil {
			continue
		}
		reason := ""
		for _, condition := range append(state.Explain(person, site), site.NotPaused(at)) {
			if reason == "" {
				reason = condition.Reason
			}
		}
		for _, grant := range role.Grants {
			if site.Carries(grant.Tag) {
				holders = append(holders, Holder{person.Name, role.Name, grant.Tag, grant.Revision, reason == "", reason, site.SiteRole(role.Name)})
			}
		}
	}
	return holders
}

// ErrNotEmpty is Copy's refusal to mix two logs.
var ErrNotEmpty = errors.New("the store to write to already holds events; give an empty one")

// Copy appends every event of source to an empty store, unchanged and in the
// same order, and returns how many. Unless the store orders streams within one
// Append, it is given one stream at a time.
func Copy(ctx context.Context, source Source, to events.Store, ordersStreams bool) (count int64, err error) {
	for _, err := range to.Read(ctx, events.Query{NoBodies: true}) {
		return 0, cmp.Or(err, ErrNotEmpty)
	}
	defer func() {
		if errors.Is(err, events.ErrConflict) {
			err = errors.New("a stream's revisions do not follow on: the log is damaged, as `replay verify` will show, or something else is writing to the copy")
		}
		if err != nil && count > 0 {
			err = fmt.Errorf("the copy is incomplete and must not be used: %w", err)
		}
	}()
	var appends [][]events.Event
	size := 0
	flush := func() error {
		defer func() { appends, size = nil, 0 }()
		return cmp.Or(to.Append(ctx, appends...)...)
	}
	for event, err := range source.Read(ctx, events.Query{}) {
		if err != nil {
			return count, err
		}
		if event.Body == nil {
			return count, fmt.Errorf("%s has no body", place(count+1, &event))
		}
		newStream := len(appends) == 0 || appends[len(appends)-1][0].Stream != event.Stream
		if size+event.Size() > events.MaxAppendBytes || newStream && !ordersStreams {
			if err := flush(); err != nil {
				return count, err
			}
		}
		if newStream || len(appends) == 0 {
			appends = append(appends, nil)
		}
		appends[len(appends)-1] = append(appends[len(appends)-1], event)
		size, count = size+event.Size(), count+1
	}
	return count, flush()
}
