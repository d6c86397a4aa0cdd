package archive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
	"sitehub/internal/audit"
)

// maxLoaded bounds the segments that a read keeps at hand, as the sum of their events' Size.
const maxLoaded = 16 * SegmentBytes

// Whole returns a log with its pruned events put back from archives. It reads only forward.
func Whole(source audit.Source, archives ...*Archive) audit.Source { return whole{source, archives} }

type whole struct {
	source   audit.Source
	archives []*Archive
}

func (w whole) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	if len(query.Categories) > 0 && !slices.ContainsFunc(query.Categories, events.Prunable) {
		return w.source.Read(ctx, query)
	}
	return func(yield func(events.Event, error) bool) {
		r := reading{whole: w, query: query, yield: yield, loaded: map[string]*Segment{}}
		if err := r.run(ctx); err != nil {
			yield(events.Event{}, err)
		}
	}
}

// A reading is one pass through the log.
type reading struct {
	whole
	query   events.Query
	yield   func(events.Event, error) bool
	stopped bool

	// ahead runs before sweep, to see whether all of an omission can be put back.
	ahead, sweep *declaration.Sweep
	seals        map[*declaration.Declaration]string
	loaded       map[string]*Segment // by seal
	loadedBytes  int
}

func (r *reading) run(ctx context.Context) error {
	for event, err := range r.source.Read(ctx, events.Query{After: r.query.After, NoBodies: r.query.NoBodies, Omissions: true}) {
		switch {
		case err != nil:
		case event.Omitted != nil && event.Omitted.Count > 0:
			err = r.fill(ctx, event)
		case event.Omitted == nil || r.query.Omissions:
			r.give(event)
		}
		if err != nil || r.stopped {
			return err
		}
	}
	return nil
}

func (r *reading) give(event events.Event) {
	selected := len(r.query.Categories) == 0 || slices.Contains(r.query.Categories, events.Category(event.Stream))
	if selected && !r.stopped {
		r.stopped = !r.yield(event, nil)
	}
}

// readDeclarations is called while the read of the log holds it, so it misses none.
func (r *reading) readDeclarations(ctx context.Context) error {
	var archived []*declaration.Declaration
	r.seals = map[*declaration.Declaration]string{}
	err := eachPruning(ctx, r.source, func(pruned events.Pruned) error {
		declared, err := declaration.Peek(pruned.Declaration)
		if err != nil {
			return audit.Finding(fmt.Sprintf("an event of stream %s: %v", events.Prunings, err))
		}
		if declared.Archived {
			archived = append(archived, &declared)
			r.seals[&declared] = pruned.Declaration
		}
		return nil
	})
	r.ahead, r.sweep = declaration.NewSweep(archived), declaration.NewSweep(archived)
	return err
}

// fill gives the archived events of an omission. If some of its events were discarded, only the omission
// as a whole fits the seals. So whoever asked for omissions gets that, and its segments are only checked.
func (r *reading) fill(ctx context.Context, standIn events.Event) error {
	if r.sweep == nil {
		if err := r.readDeclarations(ctx); err != nil {
			return err
		}
	}
	omission := standIn.Omitted
	asOmission := r.query.Omissions && !r.isArchived(omission)
	for next := max(omission.First, int64(r.query.After)+1); next <= omission.Last() && !r.stopped; {
		claims := r.sweep.At(next)
		if len(claims) == 0 {
			next = r.sweep.Next(omission.Last() + 1)
			continue
		}
		run, err := r.load(ctx, claims, next, omission.Last())
		if err != nil {
			return err
		}
		next += int64(len(run))
		if !asOmission {
			for _, event := range run {
				r.give(event)
			}
		}
	}
	if asOmission {
		r.give(standIn)
	}
	return nil
}

func (r *reading) isArchived(omission *events.Omission) bool {
	for next := omission.First; next <= omission.Last(); {
		claims := r.ahead.At(next)
		if len(claims) == 0 {
			return false
		}
		next = claims[0].Run.Last + 1
	}
	return true
}

// load returns consecutive events from first, up to last at most, out of any segment that has them.
func (r *reading) load(ctx context.Context, claims []declaration.Claim, first, last int64) (_ []events.Event, failure error) {
	for _, claim := range claims {
		segment, err := r.segment(ctx, claim.Declaration, first)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		start, _ := slices.BinarySearchFunc(segment.Events, first, func(e events.Event, number int64) int {
			return cmp.Compare(int64(e.Position), number)
		})
		return segment.Events[start:][:min(claim.Run.Last, last)-first+1], nil
	}
	return nil, failure
}

// segment keeps what it loads until the reading has passed it, because a later pruning
// takes the events that an earlier one had to leave, and so their segments interleave.
func (r *reading) segment(ctx context.Context, declared *declaration.Declaration, reached int64) (*Segment, error) {
	seal := r.seals[declared]
	if segment := r.loaded[seal]; segment != nil {
		return segment, nil
	}
	maps.DeleteFunc(r.loaded, func(_ string, old *Segment) bool {
		drop := old.Last() < reached || r.loadedBytes > maxLoaded
		if drop {
			r.loadedBytes -= old.size()
		}
		return drop
	})
	segment, err := find(ctx, r.archives, declared.SegmentName())
	if err != nil {
		return nil, err
	}
	if segment.Seal != seal {
		return nil, audit.Finding(fmt.Sprintf("segment %s: its seal is not the declaration that the log holds", segment.SegmentName()))
	}
	r.loaded[seal] = segment
	r.loadedBytes += segment.size()
	return segment, nil
}

func (s *Segment) size() (size int) {
	for i := range s.Events {
		size += s.Events[i].Size()
	}
	return size
}
