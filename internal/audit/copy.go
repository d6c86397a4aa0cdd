package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"sitehub/events"
)

// The refusals of a copy, and of a store that holds part of one.
var (
	ErrNotEmpty   = errors.New("the store to write to already holds events; give an empty one")
	ErrUnfinished = errors.New("the store holds only part of a log: run the `replay copy` or `hub restore` that was writing it again")
	ErrOtherCopy  = errors.New("the store to write to holds an unfinished copy of another log; finish that, or give an empty store")
	// ErrCopyAhead is an ErrOtherCopy that starts with all of the source.
	ErrCopyAhead = fmt.Errorf("%w", ErrOtherCopy)
)

// The start and the end of a copy are marked in a passing stream, which every
// store has and no seal covers. The marks outlive any store.
const (
	copyBegun    = "CopyBegun"
	copyFinished = "CopyFinished"
	markLife     = 50 * 365 * 24 * time.Hour
)

var copyStream = events.PassingStream("copy")

// CheckFinished returns ErrUnfinished for a store between BeginCopy and FinishCopy.
func CheckFinished(ctx context.Context, store events.Store) error {
	last, err := store.Last(ctx, copyStream)
	if err == nil && last.Type == copyBegun {
		return ErrUnfinished
	}
	return err
}

// BeginCopy marks an empty store as unfinished, unless it is so marked already.
func BeginCopy(ctx context.Context, to events.Store) error {
	resuming, err := checkTarget(ctx, to)
	if err != nil || resuming {
		return err
	}
	return mark(to, copyBegun)
}

// FinishCopy lets the store be used.
func FinishCopy(to events.Store) error { return mark(to, copyFinished) }

func mark(store events.Store, kind string) error {
	log := events.NewLog(store)
	defer log.Close()
	return log.Append(copyStream, events.AnyRevision, events.Passing(kind, []byte("{}"), markLife))
}

// checkTarget refuses a store that is neither empty nor unfinished.
func checkTarget(ctx context.Context, to events.Store) (resuming bool, err error) {
	err = CheckFinished(ctx, to)
	if errors.Is(err, ErrUnfinished) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	for _, err := range to.Read(ctx, events.Query{NoBodies: true}) {
		return false, cmp.Or(err, ErrNotEmpty)
	}
	return false, nil
}

// Copy gives an empty or unfinished store every event of source, unchanged and in the same order, and
// returns how many there are. Unless the store orders streams within one Append, it is given one stream at a time.
func Copy(ctx context.Context, source Source, to events.Store, ordersStreams bool) (count int64, err error) {
	if _, err := checkTarget(ctx, to); err != nil {
		return 0, err
	}
	nextCopied, stop := iter.Pull2(to.Read(ctx, events.Query{NoBodies: true}))
	defer stop()
	group := copyGroup{to: to, ordersStreams: ordersStreams}
	var number int64
	var omission *events.Omission // just before the next event
	for event, err := range source.Read(ctx, events.Query{Omissions: true}) {
		if err != nil {
			return count, err
		}
		if event.Omitted != nil {
			if err := group.startPlacing(ctx); err != nil {
				return count, err
			}
			omission = event.Omitted
			number += omission.Count
			continue
		}
		count++
		number++
		event.Position = events.Position(number)
		if event.Body == nil {
			return count, fmt.Errorf("%s has no body", place(number, &event))
		}
		copied, err, found := nextCopied()
		switch {
		case !found && group.pruner != nil:
			err = group.place(ctx, omission, event)
		case !found:
			err = group.add(ctx, event)
		case err == nil && copied.Hash() != event.Hash():
			err = ErrOtherCopy
		}
		if err != nil {
			return count, err
		}
		omission = nil
	}
	if _, err, found := nextCopied(); found {
		return count, cmp.Or(err, ErrCopyAhead)
	}
	return count, group.flush(ctx)
}

// A copyGroup gathers the events of one Append.
type copyGroup struct {
	to            events.Store
	ordersStreams bool
	appends       [][]events.Event
	size          int
	// From a log's first omission on, streams may skip revisions, so its events are placed rather than appended.
	pruner events.Pruner
	placed []events.Event
}

func (g *copyGroup) startPlacing(ctx context.Context) error {
	if g.pruner != nil {
		return nil
	}
	pruner, ok := g.to.(events.Pruner)
	if !ok {
		return events.ErrCannotPrune
	}
	err := g.flush(ctx)
	g.pruner = pruner
	return err
}

// place keeps an omission, if there is one, in one group with the event after it.
func (g *copyGroup) place(ctx context.Context, omission *events.Omission, event events.Event) error {
	if omission != nil {
		g.placed = append(g.placed, events.Event{Omitted: omission})
	}
	g.placed = append(g.placed, event)
	g.size += event.Size()
	if g.size < events.MaxAppendBytes {
		return nil
	}
	return g.flush(ctx)
}

func (g *copyGroup) add(ctx context.Context, event events.Event) error {
	newStream := len(g.appends) == 0 || g.appends[len(g.appends)-1][0].Stream != event.Stream
	if g.size+event.Size() > events.MaxAppendBytes || newStream && !g.ordersStreams {
		if err := g.flush(ctx); err != nil {
			return err
		}
	}
	if newStream || len(g.appends) == 0 {
		g.appends = append(g.appends, nil)
	}
	last := len(g.appends) - 1
	g.appends[last] = append(g.appends[last], event)
	g.size += event.Size()
	return nil
}

func (g *copyGroup) flush(ctx context.Context) error {
	err := cmp.Or(g.to.Append(ctx, g.appends...)...)
	if len(g.placed) > 0 {
		err = g.pruner.Place(ctx, g.placed)
	}
	g.appends, g.placed = nil, nil
	g.size = 0
	if errors.Is(err, events.ErrConflict) {
		return errors.New("a stream's revisions do not follow on: the log is damaged, as `replay verify` will show, " +
			"or something else is writing to the copy")
	}
	return err
}
