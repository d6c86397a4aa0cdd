package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"

	"sitehub/events"
	"sitehub/internal/checkpoint"
	"sitehub/internal/statement"
)

// maxLag is how many events may come between a seal's last leaf and the seal itself.
const maxLag = 200_000

// seals grows the Merkle tree a little behind the reading, so that it can stop
// at the size that each seal names.
type seals struct {
	root    ed25519.PublicKey
	keys    []note.Verifier
	verdict *Verdict

	tree    events.Tree
	waiting []leaf
	sealed  time.Time // of the last sealed event
	oddity  string    // the first sign, since the last good seal, of where something happened
	before  leaf
	sparse  int // gaps in positions; some stores have them everywhere

	kept  []string
	roots map[int64]events.Hash // of the tree, at the sizes of the kept checkpoints
}

type leaf struct {
	hash     events.Hash
	time     time.Time
	position events.Position
	isSeal   bool
}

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

func (s *seals) add(e *events.Event, hash events.Hash) {
	next := leaf{hash, e.Time, e.Position, e.Stream == events.Seals}
	if gap := next.position != s.before.position+1; gap || next.time.Before(s.before.time) {
		if s.sparse++; s.oddity == "" && (!gap || s.sparse < 10) {
			s.oddity = "; the order first looks wrong at " + place(s.verdict.Events, e)
		}
	}
	s.before, s.waiting = next, append(s.waiting, next)
	if !next.isSeal {
		s.verdict.Unsealed++
	}
	if len(s.waiting) > maxLag {
		s.growTo(s.tree.Count + 1)
	}
}

func (s *seals) growTo(count int64) {
	for ; s.tree.Count < count; s.waiting = s.waiting[1:] {
		s.tree.Add(s.waiting[0].hash)
		if _, wanted := s.roots[s.tree.Count]; wanted {
			s.roots[s.tree.Count] = s.tree.Root()
		}
	}
}

// check takes the body of a directory event or a seal, before its leaf is added.
func (s *seals) check(body events.Body) error {
	switch e := body.(type) {
	case events.HubCreated:
		if s.root != nil && !s.root.Equal(e.RootKey) {
			return fmt.Errorf("the log is of the hub with root key %s, not of the key given", statement.HubID(e.RootKey))
		}
		s.root = e.RootKey
	case events.KeysCertified:
		certificate, err := statement.VerifyCertificate(e.Certificate, s.root)
		if err != nil {
			return errors.New("the root key did not sign its certificate")
		}
		key, err := checkpoint.Verifier(certificate.Number, certificate.Seal)
		s.keys = append(s.keys, key)
		return err
	case events.Sealed:
		c, err := checkpoint.Open(e.Checkpoint, s.keys...)
		if err == nil {
			err = s.matches(c)
		}
		s.verdict.Seals++
		return err
	case events.HubRestored:
		c, err := checkpoint.OpenDeclaration(e.Declaration, s.keys...)
		if err == nil && c.Count != s.verdict.Events-1 {
			err = fmt.Errorf("it declares a restore after event %d, which is not the event before it%s", c.Count, s.oddity)
		}
		if err == nil {
			err = s.matches(c)
		}
		s.verdict.Gaps = append(s.verdict.Gaps, Gap{After: c.Count, From: e.Until, Restored: c.Time})
		return err
	}
	return nil
}

// matches checks a checkpoint from the log itself, and moves the sealed mark up to it.
func (s *seals) matches(c checkpoint.Checkpoint) error {
	v, have := s.verdict, s.tree.Count+int64(len(s.waiting))
	since := "in the log's first events"
	if v.Sealed > 0 {
		since = fmt.Sprintf("after event %d (%s)", v.Sealed, s.sealed.Format(timeLayout))
	}
	switch {
	case c.Hub != statement.HubID(s.root):
		return errors.New("it seals another hub's log")
	case c.Count > have:
		return fmt.Errorf("it seals %d events and only %d come before it: events were removed %s%s", c.Count, have, since, s.oddity)
	case c.Count <= s.tree.Count:
		return fmt.Errorf("it seals only %d events, which is out of order", c.Count)
	}
	last := s.waiting[c.Count-s.tree.Count-1].time
	if s.growTo(c.Count); s.tree.Root() != events.Hash(c.Root) {
		return fmt.Errorf("it does not match the events that it seals: one was changed, removed or moved %s, up to event %d%s", since, c.Count, s.oddity)
	}
	v.Sealed, v.Unsealed, s.sealed, s.oddity = c.Count, 0, last, ""
	for _, l := range s.waiting {
		if !l.isSeal {
			v.Unsealed++
		}
	}
	return nil
}

// finish checks the checkpoints that were kept elsewhere, smallest first.
func (s *seals) finish() error {
	s.growTo(s.tree.Count + int64(len(s.waiting)))
	agreed := int64(0)
	for _, signed := range checkpoint.BySize(s.kept) {
		c, _ := checkpoint.Peek(signed)
		name := fmt.Sprintf("the checkpoint of %s over %d events", c.Time.Format(timeLayout), c.Count)
		_, unsigned := checkpoint.Open(signed, s.keys...)
		switch gap := s.gapAround(c); {
		case c.Hub != s.verdict.Hub:
			return fmt.Errorf("%s is another hub's", name)
		case unsigned == nil && s.roots[c.Count] == events.Hash(c.Root):
			s.verdict.Checkpoints, agreed = s.verdict.Checkpoints+1, c.Count
		case gap != nil:
			gap.Lost = max(gap.Lost, c.Count-gap.After)
		case c.Count > s.tree.Count:
			return fmt.Errorf("%s goes past the log's end at event %d: the end was cut, or the log was read before it was made", name, s.tree.Count)
		case unsigned != nil:
			return fmt.Errorf("%s: %w: it has been altered, or its key's certificate has been taken out of the log", name, unsigned)
		default:
			return fmt.Errorf("%s does not match the log: history was rewritten between events %d and %d", name, agreed+1, c.Count)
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
