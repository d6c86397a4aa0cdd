package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"sitehub/events"
	"sitehub/internal/wire/checkpoint"
)

// ErrNothingSelected refuses a part without events, which a mistyped name would otherwise pass for.
var ErrNothingSelected = errors.New("no sealed event matches the filter")

// A Share is a part of a log, ready to be written as a bundle.
type Share struct {
	source  Source
	opening partOpening
	sealed  checkpoint.Checkpoint
	sealAt  events.Position

	selected   map[events.Position]bool
	supporting map[events.Position]bool // what the verifier needs besides: sites' keys and declared gaps
	signers    map[string]bool          // the sites whose receipts or new keys are selected, by id
	remainders map[tlog.Hash]bool       // of the selected events that are erased
	erasures   []string
	cuts       map[int64]bool
}

// Shared counts the selected events.
type Shared struct {
	Written  int
	Unsealed int // left out, because nothing vouches for them yet
	// Unprovable are archived events that are left out, because they share a hash of their gap with discarded ones.
	Unprovable int
}

// NewShare finds the events that a filter selects, and what it takes to verify them.
// The bundle can then be compared with each of the checkpoints.
func NewShare(ctx context.Context, source Source, filter Filter, checkpoints []string) (*Share, error) {
	s := &Share{
		source: source, opening: partOpening{Selection: filter.words()},
		selected: map[events.Position]bool{}, supporting: map[events.Position]bool{},
		signers: map[string]bool{}, remainders: map[tlog.Hash]bool{}, cuts: map[int64]bool{},
	}
	for i, signed := range checkpoints {
		c, err := checkpoint.Peek(signed)
		if err != nil {
			return nil, fmt.Errorf("checkpoint %d of those given: %w", i+1, err)
		}
		s.cuts[c.Count] = true
	}
	if err := s.findSeal(ctx); err != nil {
		return nil, err
	}
	if err := s.findSelected(ctx, filter); err != nil {
		return nil, err
	}
	return s, s.findSupport(ctx)
}

func (s *Share) findSeal(ctx context.Context) error {
	var newest events.Event
	for event, err := range s.source.Read(ctx, events.Query{Categories: []string{events.Seals}}) {
		if err != nil {
			return err
		}
		newest = event
	}
	if newest.Revision == 0 {
		return ErrNothingSelected
	}
	body, _ := newest.Decode() // one that cannot be read has no checkpoint
	seal, _ := body.(events.Sealed)
	sealed, err := checkpoint.Peek(seal.Checkpoint)
	if err != nil {
		return fmt.Errorf("seal %d is damaged; run `replay verify`", newest.Revision)
	}
	s.opening.Checkpoint = seal.Checkpoint
	s.sealed = sealed
	s.sealAt = newest.Position
	return nil
}

func (s *Share) findSelected(ctx context.Context, filter Filter) error {
	anySealed := false
	for event, err := range Search(ctx, s.source, filter, events.Query{}) {
		if err != nil {
			return err
		}
		record, matches := filter.Select(event)
		if !matches || event.Stream == events.Seals {
			continue // the part has the one seal that it needs
		}
		s.selected[event.Position] = true
		anySealed = anySealed || event.Position < s.sealAt
		if bytes.Contains(event.Body, []byte(`"receipt"`)) || event.Type == "SiteKeyRotated" {
			s.signers[record.Site.ID] = true
		}
		if event.IsErased() {
			s.remainders[tlog.Hash(event.HashRemainder())] = true
		}
	}
	if !anySealed {
		return ErrNothingSelected
	}
	return nil
}

func (s *Share) findSupport(ctx context.Context) error {
	for event, err := range s.source.Read(ctx, events.Query{Categories: []string{events.Directory, events.Erasures}}) {
		if err != nil {
			return err
		}
		body, _ := event.Decode() // what cannot be read supports nothing, and verifying will say so
		switch e := body.(type) {
		case events.HubCreated:
			s.opening.RootKey = e.RootKey
		case events.KeysCertified:
			s.opening.Certificates = append(s.opening.Certificates, e.Certificate)
		case events.HubRestored:
			s.supporting[event.Position] = true
		case events.SiteJoined:
			s.supporting[event.Position] = s.signers[e.Site.ID]
		case events.SiteKeyRotated:
			s.supporting[event.Position] = s.signers[e.Site.ID]
		case events.ArgumentsErased:
			declared, _ := checkpoint.PeekErasure(e.Declaration) // likewise
			if slices.ContainsFunc(declared.Remainders, func(hash tlog.Hash) bool { return s.remainders[hash] }) {
				s.erasures = append(s.erasures, e.Declaration)
			}
		}
	}
	return nil
}

// Write writes a bundle that verifies with the hub's public root key alone.
func (s *Share) Write(ctx context.Context, to io.Writer) (shared Shared, _ error) {
	out := newBundleWriter(to, bundleVersion)
	writeLine(out, proofLine{Part: &s.opening})
	for _, erasure := range s.erasures {
		writeLine(out, proofLine{Erasure: erasure})
	}
	run := leftOut{out: out, cuts: s.cuts}
	var reached events.Position
	for event, err := range s.source.Read(ctx, events.Query{Omissions: true}) {
		switch {
		case err != nil:
		case event.Omitted != nil:
			for subtree := range event.Omitted.Subtrees() {
				run.add(subtree)
			}
		case !s.selected[event.Position] && !s.supporting[event.Position]:
			run.add(events.Leaf(event.Hash()))
		case event.IsErased() && !s.remainders[tlog.Hash(event.HashRemainder())]:
			err = errors.New("an event was erased during the export; export again")
		default:
			run.end()
			err = out.event(event)
			if s.selected[event.Position] {
				shared.Written++
			}
		}
		if err != nil {
			return shared, err
		}
		reached = event.Position
		if out.count+run.Count >= s.sealed.Count {
			break
		}
	}
	run.end()
	if out.count != s.sealed.Count {
		return shared, errors.New("the newest seal does not fit the log; run `replay verify`")
	}
	for position := range s.selected {
		if position > reached {
			shared.Unsealed++
		}
	}
	shared.Unprovable = len(s.selected) - shared.Written - shared.Unsealed
	return shared, out.close()
}

// leftOut gathers a run of events that a part leaves out.
type leftOut struct {
	events.Omission
	out  *bundleWriter
	cuts map[int64]bool // a run ends at each of these events, so that the tree's root there can be worked out
}

func (l *leftOut) add(subtree events.Subtree) {
	l.First = l.out.count + 1
	l.Graft(subtree)
	if l.cuts[l.Last()] {
		l.end()
	}
}

func (l *leftOut) end() {
	if l.Count > 0 {
		l.out.omission(l.Omission)
		l.Omission = events.Omission{}
	}
}

// words says what a filter selects.
func (f *Filter) words() string {
	var parts []string
	add := func(name, value string) {
		if value = strings.TrimSpace(value); value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	add("site", f.Site)
	add("person", f.Person)
	add("tool", f.Tool)
	add("call", f.Call)
	add("stream", f.Stream)
	add("type", f.Type)
	if f.Writes {
		add("only", "writes")
	}
	if !f.Since.IsZero() {
		add("since", f.Since.UTC().Format(time.RFC3339))
	}
	if !f.Until.IsZero() {
		add("until", f.Until.UTC().Format(time.RFC3339))
	}
	return strings.Join(parts, ", ")
}

// SelectsAll reports whether the filter has no condition.
func (f *Filter) SelectsAll() bool { return f.words() == "" }
