package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sitehub/events"
)

// brief categories have a stream for every write or job, so keeping all their heads would not be flat.
var brief = []string{events.CallCategory, events.JobCategory}

// recentStreams is how many heads of brief streams are kept at least.
var recentStreams = 50_000

// chains checks that each event follows the one before it in its stream.
type chains struct {
	lasting, recent, earlier map[string]head
	// late holds events of streams whose heads had been let go, by the event that each should follow.
	late map[link]lateEvent
	// omitted counts the events left out so far. A stream that may lack some can skip as many as it has missed.
	omitted int64
	mayLack func(stream string) bool
	// restarts are streams that began again, as one does that is appended to after all of it has been pruned.
	restarts []restart
}

type restart struct {
	after   int64 // the number of the stream's last event until then
	finding error // unless that event was pruned
}

type head struct {
	revision, number int64
	hash             events.Hash
	omitted          int64 // before it, in the whole log
}

type link struct {
	stream   string
	revision int64
}

type lateEvent struct {
	number   int64
	place    string
	previous events.Hash
}

func newChains(mayLack func(stream string) bool) *chains {
	return &chains{lasting: map[string]head{}, recent: map[string]head{}, late: map[link]lateEvent{}, mayLack: mayLack}
}

func (c *chains) check(number int64, e *events.Event, hash events.Hash) error {
	heads, isBrief := c.lasting, slices.Contains(brief, events.Category(e.Stream))
	if isBrief {
		if len(c.recent) == recentStreams {
			c.recent, c.earlier = map[string]head{}, c.recent
		}
		heads = c.recent
	}
	before, known := heads[e.Stream]
	if !known {
		before, known = c.earlier[e.Stream]
	}
	heads[e.Stream] = head{e.Revision, number, hash, c.omitted}
	skipped := e.Revision - before.revision - 1
	letGo := !known && isBrief && c.earlier != nil
	switch {
	case skipped > 0 && skipped <= c.omitted-before.omitted && c.mayLack(e.Stream):
		// The event before it is not here. The seals vouch for this one's place.
	case known && e.Revision == 1 && e.Previous == events.Hash{} && c.mayLack(e.Stream):
		c.restarts = append(c.restarts, restart{before.number, findingf("%s: %v", place(number, e), misplaced(before))})
	case letGo && skipped > 0:
		c.late[link{e.Stream, e.Revision - 1}] = lateEvent{number, place(number, e), e.Previous}
	case skipped != 0:
		return misplaced(before)
	case e.Previous != before.hash && !known:
		return errors.New("it is its stream's first event, yet follows another: its header has been changed")
	case e.Previous != before.hash:
		return fmt.Errorf("it does not follow event %d, the one before it in its stream: the header of one of them has been changed", before.number)
	}
	return nil
}

func misplaced(before head) error {
	return fmt.Errorf("revision %d of its stream belongs here: an event was removed or moved", before.revision+1)
}

// checkLate reads the log again, if any event came too long after the one before it.
func (c *chains) checkLate(ctx context.Context, source Source) error {
	if len(c.late) == 0 {
		return nil
	}
	for event, err := range source.Read(ctx, events.Query{NoBodies: true}) {
		if err != nil {
			return err
		}
		at := link{event.Stream, event.Revision}
		if next, ok := c.late[at]; ok && next.previous == event.Hash() {
			delete(c.late, at)
		}
	}
	if len(c.late) == 0 {
		return nil
	}
	first := slices.MinFunc(slices.Collect(maps.Values(c.late)), func(a, b lateEvent) int { return cmp.Compare(a.number, b.number) })
	return findingf("%s: the event before it in its stream has been removed or changed", first.place)
}
