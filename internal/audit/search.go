package audit

import (
	"context"
	"iter"

	"sitehub/events"
	"sitehub/events/index"
)

// A Searcher is a Source that has its own way to Search.
type Searcher interface {
	Search(ctx context.Context, filter Filter, query events.Query) iter.Seq2[events.Event, error]
}

// Search yields the events of query that filter may select, by the source's index if it has one.
// Others come with them, as index.Search describes, so each still has to pass filter.Select.
func Search(ctx context.Context, source Source, filter Filter, query events.Query) iter.Seq2[events.Event, error] {
	if searcher, ok := source.(Searcher); ok {
		return searcher.Search(ctx, filter, query)
	}
	return index.Search(ctx, source, index.Query{Query: query, Terms: filter.terms(), Since: filter.Since, Until: filter.Until})
}

// IsPast reports whether a backward search can end at an event, since those before it are too early even by another node's clock.
func (f *Filter) IsPast(event *events.Event) bool { return event.Time.Add(maxSkew).Before(f.Since) }

// UpdateIndex has a store's index catch up with its log. It does nothing for a store without one.
func UpdateIndex(ctx context.Context, store events.Store) error {
	if indexed, ok := store.(index.Store); ok {
		return index.Update(ctx, indexed, termsOf)
	}
	return nil
}

// CompactIndex frees the room that deleted events, up to a position, take in a store's index.
func CompactIndex(ctx context.Context, store events.Store, through events.Position) error {
	if indexed, ok := store.(index.Store); ok {
		return index.Compact(ctx, indexed, termsOf, through+1)
	}
	return nil
}
