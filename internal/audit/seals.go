package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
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
	read    int64     // the events in the tree and waiting
	omitted int64     // the last event that is left out
	sealed  time.Time // of the last sealed event
	oddity  string    // the first sign, since the last good seal, of where something happened
	before  leaf
	gaps    int   // in positions; some stores have them everywhere
	settled int64 // the last event of a kind that a restore does not write before its declaration

	kept  []string
	roots map[int64]events.Hash // of the tree, at the sizes of the kept checkpoints
}

// A leaf is one event, or several that are left out.
type leaf struct {
	events.Subtree
	time      time.Time
	position  events.Position
	needsSeal bool // it is an event, and not itself a seal
}

// take checks an event, which has a body here if it is of the directory or the seals, and adds its leaf.
func (s *seals) take(e *events.Event, hash events.Hash, body events.Body) error {
	s.noteOddity(e)
	if err := s.check(body); err != nil {
		return err
	}
	if e.Type != "KeysCertified" && e.Type != "ChangeAbandoned" {
		s.settled = s.verdict.Events
	}
	// A gap ends no later than anything that follows it, or old events could be dressed up as a restore.
	for i := range s.verdict.Gaps {
		if gap := &s.verdict.Gaps[i]; e.Time.Before(gap.Restored) {
			gap.Restored = e.Time
		}
	}
	s.before = leaf{events.Leaf(hash), e.Time, e.Position, e.Stream != events.Seals}
	s.add(s.before)
	return nil
}

// omit adds the hashes that stand for events left out.
func (s *seals) omit(omission *events.Omission) {
	for subtree := range omission.Subtrees() {
		s.add(leaf{Subtree: subtree, time: s.before.time})
	}
	s.omitted = omission.Last()
	if s.verdict.Part == nil { // a part also leaves out what a restore writes before its declaration
		s.settled = omission.Last()
	}
	s.gaps++ // so that the skip in positions is not taken for a sign
}

func (s *seals) add(next leaf) {
	s.waiting = append(s.waiting, next)
	s.read += next.Size
	if next.needsSeal {
		s.verdict.Unsealed++
	}
	if len(s.waiting) > maxLag {
		s.growTo(s.tree.Count + s.waiting[0].Size)
	}
}

func (s *seals) noteOddity(e *events.Event) {
	skipped := e.Position != s.before.position+1
	if skipped {
		s.gaps++
	}
	switch {
	case s.oddity != "":
	case skipped && s.gaps == 1 && s.verdict.Events > 1:
		s.oddity = "; the store's positions skip just before " + place(s.verdict.Events, e)
	case e.Time.Before(s.before.time):
		s.oddity = "; time first runs backward at " + place(s.verdict.Events, e)
	}
}

// growTo stops short of a count that ends inside a subtree of events left out. It returns the time of the last leaf added.
func (s *seals) growTo(count int64) (last time.Time) {
	for len(s.waiting) > 0 && s.tree.Count+s.waiting[0].Size <= count {
		s.tree.Graft(s.waiting[0].Subtree)
		last = s.waiting[0].time
		s.waiting = s.waiting[1:]
		if _, wanted := s.roots[s.tree.Count]; wanted {
			s.roots[s.tree.Count] = s.tree.Root()
		}
	}
	return last
}

func (s *seals) check(body events.Body) error {
	if s.verdict.Part != nil {
		return s.checkInPart(body)
	}
	switch e := body.(type) {
	case events.HubCreated:
		if s.verdict.Events > 1 {
			return errors.New("it creates the hub a second time")
		}
		return s.takeRoot(e.RootKey)
	case events.KeysCertified:
		return s.takeCertificate(e.Certificate)
	case events.Sealed:
		c, err := checkpoint.Open(e.Checkpoint, s.keys...)
		if err == nil && c.Count != e.Count {
			err = fmt.Errorf("it says that it seals %d events, and its checkpoint says %d", e.Count, c.Count)
		}
		if err == nil {
			err = s.matches(c)
		}
		s.verdict.Seals++
		return err
	case events.HubRestored:
		c, err := checkpoint.OpenDeclaration(e.Declaration, s.keys...)
		if err == nil {
			err = s.checkFollows(c)
		}
		if err == nil {
			err = s.matches(c)
		}
		s.verdict.Gaps = append(s.verdict.Gaps, Gap{After: c.Count, From: s.sealed, Restored: c.Time})
		return err
	}
	return nil
}

// checkFollows keeps a restore from excusing the checkpoints over events that are still here.
func (s *seals) checkFollows(restore checkpoint.Checkpoint) error {
	if restore.Count < s.settled {
		return fmt.Errorf("it declares a restore after event %d, which is not the event before it%s", restore.Count, s.oddity)
	}
	return nil
}

func (s *seals) takeRoot(root ed25519.PublicKey) error {
	switch {
	case len(root) != ed25519.PublicKeySize:
		return errors.New("it has no root key")
	case s.root != nil && !s.root.Equal(root):
		return fmt.Errorf("the log is of the hub with root key %s, not of the key given", statement.HubID(root))
	}
	s.root = root
	return nil
}

func (s *seals) takeCertificate(signed string) error {
	certificate, err := statement.VerifyCertificate(signed, s.root)
	if err != nil {
		return errors.New("the root key did not sign its certificate")
	}
	key, err := checkpoint.Verifier(certificate.Number, certificate.Seal)
	s.keys = append(s.keys, key)
	return err
}

// matches checks a checkpoint from the log itself, and moves the sealed mark up to it.
func (s *seals) matches(c checkpoint.Checkpoint) error {
	v, have := s.verdict, s.read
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
	last := s.growTo(c.Count)
	if s.tree.Count < c.Count {
		return nil // it ends among events left out, which a later seal has to cover
	}
	if s.tree.Root() != events.Hash(c.Root) {
		return fmt.Errorf("it does not match the events that it seals: one was changed, removed or moved %s, up to event %d%s", since, c.Count, s.oddity)
	}
	v.Sealed, v.Unsealed, s.sealed, s.oddity = c.Count, 0, last, ""
	for _, l := range s.waiting {
		if l.needsSeal {
			v.Unsealed++
		}
	}
	return nil
}
