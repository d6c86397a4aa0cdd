package prune

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
)

// A record is a log in memory, with its omissions.
type record []events.Event

func (r record) Read(_ context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for _, event := range r {
			selected := len(query.Categories) == 0 || slices.Contains(query.Categories, events.Category(event.Stream))
			if selected && (event.Omitted == nil || query.Omissions) && !yield(event, nil) {
				return
			}
		}
	}
}

func (r record) last(wanted func(*events.Event) bool) int {
	for i := range slices.Backward(r) {
		if wanted(&r[i]) {
			return i
		}
	}
	panic("the record has no such event")
}

// without puts an event's hash in its place, which every seal accepts.
func (r record) without(i int) record {
	omission := events.Omission{First: int64(r[i].Position)}
	omission.Add(r[i].Hash())
	r[i] = events.Event{Omitted: &omission, Position: r[i].Position}
	return r
}

func inStream(stream string) func(*events.Event) bool {
	return func(e *events.Event) bool { return events.Category(e.Stream) == stream }
}

func (f *fixture) expectFinding(source audit.Source, want string) {
	f.t.Helper()
	_, err := audit.Verify(f.t.Context(), source, audit.Trust{Root: f.Keys.Root})
	if _, found := errors.AsType[audit.Finding](err); !found || !strings.Contains(err.Error(), want) {
		f.t.Errorf("got %v, not a finding with %q", err, want)
	}
}

// declared returns the log with a sealed declaration of one event, as someone with a key would add it.
func (f *fixture) declared(log record, i int, key ed25519.PrivateKey, edit func(*archive.Segment)) record {
	var segment archive.Segment
	segment.Hub, segment.Before = f.Keys.HubID, log[len(log)-1].Time
	segment.Cover(log[i : i+1])
	edit(&segment)
	signed, err := segment.Sign(f.Keys.Current().Number, key)
	check(f.t, err)
	log = f.extend(log, events.Prunings, events.Pruned{Declaration: signed, Before: segment.Before, Events: 1, Through: segment.Last()})

	var sealed events.Sealed
	for _, event := range log {
		check(f.t, addToTree(&sealed.Tree, &event))
	}
	sealed.Checkpoint, err = f.sign(sealed.Count, sealed.Root())
	check(f.t, err)
	return f.extend(log, events.Seals, sealed).without(i)
}

func (f *fixture) extend(log record, stream string, body events.Body) record {
	e := events.Encode(events.ByHub("run"), body)
	e.Stream, e.Revision, e.Salt = stream, 1, make([]byte, events.SaltSize)
	e.Time, e.Position, e.BodyHash = log[len(log)-1].Time, log[len(log)-1].Position+1, e.HashBody()
	for _, before := range log {
		if before.Stream == stream {
			e.Revision, e.Previous = before.Revision+1, before.Hash()
		}
	}
	return append(log, e)
}

func TestTamperingWithGapsIsFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prune(300, f.archive)
	pruned := record(f.read(f.Store, events.Query{Omissions: true}))
	gap := slices.IndexFunc(pruned, func(e events.Event) bool { return e.Omitted != nil })
	call, directory := pruned.last(inStream(events.CallCategory)), pruned.last(inStream(events.Directory))
	key, asItIs := f.Keys.Current().Seal, func(*archive.Segment) {}
	f.verify(f.declared(slices.Clone(pruned), call, key, asItIs)) // so that each forgery below has one fault

	for _, tampering := range []struct {
		want   string
		change func(record) record
	}{
		{"nothing declares that", func(r record) record { return r.without(call) }},
		{"nothing declares that", func(r record) record { return r.without(gap + 1) }},
		{"an event of directory was left out", func(r record) record { return r.without(directory) }},
		{"revision 2 of its stream belongs here", func(r record) record { return r.without(1) }},
		{"removed", func(r record) record { return slices.Delete(r, gap, gap+1) }},
		{"does not match the events that it seals", func(r record) record {
			changed := *r[gap].Omitted
			changed.Hashes = append([]events.Hash{{1}}, changed.Hashes[1:]...)
			r[gap].Omitted = &changed
			return r
		}},
		{"nothing declares that", func(r record) record { return r[:r.last(inStream(events.Prunings))] }},
		{"nothing declares that", func(r record) record { // its declaration is not sealed
			r = f.declared(r, call, key, asItIs)
			return r[:len(r)-1]
		}},
		{"no certified seal key signed", func(r record) record { return f.declared(r, call, f.Keys.Current().Node, asItIs) }},
		{"another hub's log", func(r record) record { return f.declared(r, call, key, func(s *archive.Segment) { s.Hub = "other" }) }},
		{"took only those from before", func(r record) record {
			return f.declared(r, call, key, func(s *archive.Segment) { s.Before = f.whole[299].Time })
		}},
		{"an event of directory was left out", func(r record) record {
			return f.declared(r, directory, key, func(s *archive.Segment) { s.Directory = r[directory].Revision })
		}},
		{"of its stream belongs here", func(r record) record { // a stream begins again, though it was never pruned
			again := f.extend(slices.Clone(r), "call-new", events.AnswerUndelivered{})
			again[len(r)].Stream = r[call].Stream
			return again
		}},
	} {
		f.expectFinding(tampering.change(slices.Clone(pruned)), tampering.want)
	}
}

func TestAStreamMayBeginAgainOnceItIsPruned(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prune(300, f.archive)
	stream := f.whole[slices.IndexFunc(f.whole, func(e events.Event) bool { return e.Type == "CallStarted" })].Stream
	check(t, f.Log.Append(stream, events.AnyRevision, events.Encode(events.ByHub("run"), events.AnswerUndelivered{})))
	f.checkNothingIsLost()
}

func TestTamperingWithSegmentsIsFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.prune(590, f.archive)
	paths := f.segments()
	packed, err := os.ReadFile(paths[0])
	check(t, err)
	other, err := os.ReadFile(paths[1])
	check(t, err)
	text, err := zstd.DecodeTo(nil, packed)
	check(t, err)
	lines := bytes.SplitAfter(text, []byte("\n"))
	pack := func(lines ...[]byte) []byte { return zstd.EncodeTo(nil, slices.Concat(lines...)) }
	replace := func(old, with string) []byte { return pack(bytes.Replace(text, []byte(old), []byte(with), 1)) }

	for _, tampering := range []struct {
		want    string
		segment []byte
	}{
		{"does not match its seal", replace(`"outcome":"done"`, `"outcome":"error"`)},
		{"does not match its seal", replace(`"revision":2`, `"revision":3`)},
		{"does not match its seal", pack(slices.Concat([][]byte{lines[0], lines[2], lines[1]}, lines[3:])...)},
		{"and its seal lists", pack(slices.Delete(slices.Clone(lines), 5, 6)...)},
		{"line 2 is not an event", replace(`"revision":`, `"note":"","revision":`)},
		{"under this one's name", other},
		{"its seal is not the declaration", replace(`sitehub-seal-1 `, `sitehub-seal-2 `)},
		{"damaged or cut short", packed[:len(packed)-10]},
	} {
		check(t, os.WriteFile(paths[0], tampering.segment, 0o600))
		f.expectFinding(archive.Whole(f.Store, f.archive), tampering.want)
	}
	check(t, os.Remove(paths[0]))
	f.expectFinding(archive.Whole(f.Store, f.archive), "is in no archive that was given")
}

func TestAChangedBodyThatPosesAsErasedIsNotPruned(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Store = changedStore{f.Store.(events.Pruner), 100, func(e *events.Event) { e.Salt = nil }}
	progress, err := f.Prune(t.Context(), f.order(590, nil), func(Progress) {})
	if !errors.Is(err, errDamaged) || progress.Events > 0 {
		t.Errorf("got %+v, %v", progress, err)
	}
}
