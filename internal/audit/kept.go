package audit

import (
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
)

// maxSigningDelay is far more than can pass between reading the log's end and signing a checkpoint over it.
const maxSigningDelay = time.Hour

// expect notes the sizes at which kept checkpoints will need the root. Their
// signatures are checked at the end, when every key is known.
func (s *seals) expect(notes []string) error {
	s.kept, s.roots = notes, map[int64]events.Hash{}
	for i, signed := range notes {
		c, err := checkpoint.Peek(signed)
		if err != nil {
			return fmt.Errorf("checkpoint %d of those given: %w", i+1, err)
		}
		s.roots[c.Count] = events.Hash{}
	}
	return nil
}

// finish checks the checkpoints that were kept elsewhere, smallest first.
func (s *seals) finish() error {
	s.growTo(s.read)
	v := s.verdict
	if s.omitted > v.Sealed {
		return findingf("events up to %d are left out, and no seal covers the hashes in their place", s.omitted)
	}
	for _, signed := range checkpoint.BySize(s.kept) {
		c, _ := checkpoint.Peek(signed)
		name := fmt.Sprintf("the checkpoint of %s over %d events", c.Time.Format(timeLayout), c.Count)
		_, unsigned := checkpoint.Open(signed, s.keys...)
		switch gap := s.gapAround(c); {
		case c.Hub != v.Hub:
			return findingf("%s is another hub's", name)
		case unsigned == nil && s.roots[c.Count] == events.Hash(c.Root):
			v.Checkpoints, v.Witnessed = v.Checkpoints+1, c.Count
		case gap != nil:
			gap.Lost = max(gap.Lost, c.Count-gap.After)
		case unsigned == nil && c.Count <= s.omitted && s.roots[c.Count] == (events.Hash{}):
			// The event after its last is left out too, and came no earlier than the checkpoint.
			if v.Part == nil && c.Time.Sub(v.Pruned.Before) > maxSigningDelay {
				return findingf("%s ends among events that are declared to be from before %s: later ones were left out",
					name, v.Pruned.Before.Format(timeLayout))
			}
			v.Uncompared++
		case c.Count > s.tree.Count:
			return findingf("%s goes past the log's end at event %d: the end was cut, or the log was read before it was made", name, s.tree.Count)
		case unsigned != nil:
			return findingf("%s: %v: it has been altered, or its key's certificate has been taken out of the log", name, unsigned)
		default:
			return findingf("%s does not match the log: history was rewritten between events %d and %d", name, min(v.Witnessed+1, c.Count), c.Count)
		}
	}
	return nil
}

// gapAround returns the declared gap in which a checkpoint was made, if any.
func (s *seals) gapAround(c checkpoint.Checkpoint) *Gap {
	for i := range s.verdict.Gaps {
		if gap := &s.verdict.Gaps[i]; c.Count > gap.After && c.Time.Before(gap.Restored) {
			return gap
		}
	}
	return nil
}
