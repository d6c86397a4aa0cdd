package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/checkpoint"
	"sitehub/internal/wire/statement"
)

// ErrPart refuses a partial bundle to what needs the whole log.
var ErrPart = errors.New("the bundle is only a part of a log, and this needs the whole; `replay events` and `replay call` read a part")

// partOpening leads from the root key to the events of a partial bundle. The events that say
// the same would name the administrators who rotated keys, and the stream of some other site.
type partOpening struct {
	Selection    string            `json:"selection"` // in words, which nothing signs
	RootKey      ed25519.PublicKey `json:"rootKey"`
	Certificates []string          `json:"certificates"`
	Checkpoint   string            `json:"checkpoint"`
}

// A proofLine comes between a partial bundle's first line and its events. It has one member.
type proofLine struct {
	Part    *partOpening `json:"part,omitzero"`
	Erasure string       `json:"erasure,omitzero"` // a declaration
}

// proofMark is the Omitted of an Event that carries a proofLine as its Body. No store can yield
// this pointer, so nothing that is written to a store can make its log pass for a part.
var proofMark = new(events.Omission)

// Part is what a partial bundle that verifies is part of.
type Part struct {
	Selection string    `json:"selection"` // as whoever exported it says
	SealedAt  time.Time `json:"sealedAt"`
}

// partAccount lets any event be left out, since the part claims only that those in it are genuine.
type partAccount struct {
	verifier *verifier
	sealed   checkpoint.Checkpoint
}

func (*partAccount) omit(*events.Omission) error { return nil }

func (*partAccount) take(int64, *events.Event, events.Body) error { return nil }

func (*partAccount) mayLack(string) bool { return true }

func (p *partAccount) finish() error {
	v := p.verifier
	if v.Events != p.sealed.Count {
		const miscounted = "the part stands for %d events, and its checkpoint seals %d: events were added or removed"
		return findingf(miscounted, v.Events, p.sealed.Count)
	}
	if v.seals.matches(p.sealed) != nil {
		return Finding("the part does not match its checkpoint: an event, or a hash in the place of others, was changed or moved")
	}
	return nil
}

// takeProof checks a line that comes before the events of a part.
func (v *verifier) takeProof(line []byte) (err error) {
	proof, _ := rawjson.Decode[proofLine](line) // the bundle's reader has checked it
	switch {
	case v.Events > 0 || (proof.Part == nil) == (v.Part == nil):
		err = errors.New("one is out of place")
	case proof.Part != nil:
		err = v.openPart(proof.Part)
	default:
		err = v.vouchFor(proof.Erasure)
	}
	if err != nil {
		return findingf("the lines that open the part: %v", err)
	}
	return nil
}

func (v *verifier) openPart(part *partOpening) error {
	if err := v.seals.takeRoot(part.RootKey); err != nil {
		return err
	}
	for _, certificate := range part.Certificates {
		if err := v.seals.takeCertificate(certificate); err != nil {
			return err
		}
	}
	sealed, err := checkpoint.Open(part.Checkpoint, v.seals.keys...)
	if err != nil {
		return fmt.Errorf("its checkpoint: %w", err)
	}
	if sealed.Hub != statement.HubID(part.RootKey) {
		return errors.New("its checkpoint is another hub's")
	}
	v.Part = &Part{Selection: part.Selection, SealedAt: sealed.Time}
	v.account = &partAccount{v, sealed}
	return nil
}

func (v *verifier) vouchFor(erasure string) error {
	declared, err := v.openErasure(erasure)
	if err != nil {
		return fmt.Errorf("an erasure: %w", err)
	}
	for _, remainder := range declared.Remainders {
		v.erasures.vouched[events.Hash(remainder)] = true
	}
	return nil
}

// checkInPart takes the place of check. The part's own checkpoint covers every event, so only a declared gap is of note.
func (s *seals) checkInPart(body events.Body) error {
	restored, isRestore := body.(events.HubRestored)
	if !isRestore {
		return nil
	}
	c, err := checkpoint.OpenDeclaration(restored.Declaration, s.keys...)
	if err == nil {
		err = s.checkFollows(c)
	}
	s.verdict.Gaps = append(s.verdict.Gaps, Gap{After: c.Count, From: restored.Until, Restored: c.Time})
	return err
}
