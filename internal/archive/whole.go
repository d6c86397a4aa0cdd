package archive

import (
	"cmp"
	"context"
	"errors"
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

var errPart = errors.New("the bundle is only a part of a log, and an archive cannot make it whole; leave out --archive")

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

	// ahead runs before sweep, to see whether all of a subtree can be put back.
	ahead, sweep *declaration.Sweep
	seals        map[*declaration.Declaration]string
	loaded       map[string]*Segment // by seal
	loadedBytes  int
}

func (r *reading) run(ctx context.Context) error {
	for event, err := range r.source.Read(ctx, events.Query{After: r.query.After, NoBodies: r.query.NoBodies, Omissions: true}) {
		switch {
		case err != nil:
		case event.Omitted == nil:
			r.give(event)
		case event.Omitted.Count == 0: // it opens a partial bundle
			err = errPart
		default:
			err = r.fill(ctx, event.Omitted)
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

// fill gives the archived events of an omission. A subtree with any discarded event fits the seals only
// as a whole. So whoever asked for omissions gets an omission for such subtrees, and their segments are only checked.
func (r *reading) fill(ctx context.Context, omission *events.Omission) error {
	if r.sweep == nil {
		if err := r.readDeclarations(ctx); err != nil {
			return err
		}
	}
	if !r.query.Omissions || omission.Check() != nil {
		return r.fillPiece(ctx, piece{*omission, !r.query.Omissions})
	}
	for _, next := range r.split(omission) {
		if err := r.fillPiece(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// A piece is consecutive subtrees of an omission.
type piece struct {
	events.Omission
	putBack bool
}

func (r *reading) split(omission *events.Omission) (pieces []piece) {
	first := omission.First
	for subtree := range omission.Subtrees() {
		archived := r.isArchived(first, first+subtree.Size-1)
		if len(pieces) == 0 || pieces[len(pieces)-1].putBack != archived {
			pieces = append(pieces, piece{events.Omission{First: first}, archived})
		}
		pieces[len(pieces)-1].Graft(subtree)
		first += subtree.Size
	}
	return pieces
}

func (r *reading) fillPiece(ctx context.Context, omission piece) error {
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
		if omission.putBack {
			for _, event := range run {
				r.give(event)
			}
		}
	}
	if last := events.Position(omission.Last()); !omission.putBack && last > r.query.After {
		r.give(events.Event{Omitted: &omission.Omission, Position: last})
	}
	return nil
}

func (r *reading) isArchived(first, last int64) bool {
	for next := first; next <= last; {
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
