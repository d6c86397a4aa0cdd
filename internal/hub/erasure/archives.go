package erasure

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
)

// maxWarnings keeps an archive of damaged segments from filling the answer.
const maxWarnings = 10

// A reach is every place where the hub keeps events: its store, and the archives that the log names.
// An archive that fails does not stop the rest from being erased. It gets a warning.
type reach struct {
	store    events.Store
	hubID    string
	warnings []string
}

func (r *reach) warn(err error) {
	warning := fmt.Sprintf("Arguments may remain in an archive; erase again once this is mended: %v.", err)
	if len(r.warnings) < maxWarnings && !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// archives are looked up each time, because a pruning may have begun another.
func (r *reach) archives(ctx context.Context) (all []*archive.Archive, _ error) {
	locations, err := archive.Locations(ctx, r.store)
	for _, location := range locations {
		opened, err := archive.Open(location)
		if err != nil {
			r.warn(err)
			continue
		}
		all = append(all, opened)
	}
	return all, err
}

// search yields at least the events that filter selects. The store comes first, since events only move from there to an archive.
func (r *reach) search(ctx context.Context, filter audit.Filter) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for event, err := range audit.Search(ctx, r.store, filter, events.Query{}) {
			if !yield(event, err) || err != nil {
				return
			}
		}
		archives, err := r.archives(ctx)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		for _, a := range archives {
			for event, err := range a.Events(ctx, r.hubID) {
				if err != nil {
					r.warn(err)
				} else if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// eraseInArchives leaves only the remainders that have been declared. It must follow the erasure in
// the store: a pruning under way then either copies from there, or has declared its segment by now.
func (r *reach) eraseInArchives(ctx context.Context, declared map[events.Hash]bool) error {
	if len(declared) == 0 {
		return nil
	}
	erase := func(e *events.Event) bool {
		remainder, differs := e.Remainder()
		if !differs || !declared[remainder.HashRemainder()] {
			return false
		}
		*e = remainder
		return true
	}
	archives, err := r.archives(ctx)
	for _, a := range archives {
		if _, err := a.Erase(ctx, r.hubID, erase); err != nil {
			r.warn(err)
		}
	}
	return err
}
