// Package storetest is the contract that every events.Store passes.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
)

// A Backend makes an empty log.
type Backend func(t *testing.T) Log

// Log is one log under test.
type Log struct {
	// Open returns a Store that stands for one node or reader. The suite closes it.
	Open func() events.Store
	// Cut makes appends fail, without warning the stores, until restore is called.
	Cut func() (restore func())
}

// opener returns l.Open for stores that close when the test ends.
func (l Log) opener(t *testing.T) func() events.Store {
	return func() events.Store {
		store := l.Open()
		t.Cleanup(func() { _ = store.Close() })
		return store
	}
}

// Run tests a backend against the contract.
func Run(t *testing.T, backend Backend) {
	for name, test := range map[string]func(*testing.T, func() events.Store){
		"EventsComeBackByteForByte":         eventsComeBack,
		"AWrongRevisionConflictsAlone":      wrongRevisionConflicts,
		"ReadSelectsAndOrders":              readSelects,
		"HeadsAreFoundTogether":             lastHeaders,
		"LongReadsLoseNothing":              longReads,
		"LargeEventsSpanPages":              largeEvents,
		"AppendsToOneStreamKeepTheirOrder":  appendsKeepOrder,
		"NoReadEndsInsideAnAppend":          wholeAppends,
		"TheLargestAppendFits":              largestAppend,
		"OneOfRacingWritersWins":            racingWriters,
		"AFollowerMissesNothing":            followerMissesNothing,
		"WaitEndsWithItsContext":            waitEnds,
		"OmissionsStandForPrunedEvents":     omissions,
		"PassingStreamsExpireAndStayUnseen": passingStreams,
	} {
		t.Run(name, func(t *testing.T) { test(t, backend(t).opener(t)) })
	}
	t.Run("AnOutageUnderLoadLosesNothing", func(t *testing.T) { outageUnderLoad(t, backend(t)) })
}

// Event returns a complete event for a place in a stream.
func Event(stream string, revision int64, body string) events.Event {
	e := events.Event{
		Header: events.Header{
			Stream: stream, Revision: revision, ID: uuid.NewString(), Type: "Tested", Version: 2,
			Time: time.Now().UTC().Truncate(time.Microsecond), Previous: events.Hash{1, byte(revision)},
		},
		Salt: bytes.Repeat([]byte{7}, events.SaltSize), Body: []byte(body),
	}
	e.BodyHash = e.HashBody()
	return e
}

// Collect gathers a read, and fails the test on an error.
func Collect(t *testing.T, read iter.Seq2[events.Event, error]) (all []events.Event) {
	t.Helper()
	for event, err := range read {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, event)
	}
	return all
}

func mustAppend(t *testing.T, store events.Store, batch ...events.Event) {
	t.Helper()
	if err := store.Append(t.Context(), batch)[0]; err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, read iter.Seq2[events.Event, error], want string) {
	t.Helper()
	var places []string
	for _, e := range Collect(t, read) {
		places = append(places, fmt.Sprintf("%s@%d", e.Stream, e.Revision))
	}
	if got := strings.Join(places, " "); got != want {
		t.Errorf("read %q, want %q", got, want)
	}
}

func eventsComeBack(t *testing.T, open func() events.Store) {
	written := Event("directory", 1, `{"z":9007199254740993, "a":1.10,"text":"\u0000é\ud83d"}`)
	mustAppend(t, open(), written)

	other := open()
	last, err := other.Last(t.Context(), "directory")
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Concat(Collect(t, other.Read(t.Context(), events.Query{})), Collect(t, other.ReadStream(t.Context(), "directory", 0)))
	for _, got := range append(all, last) {
		if got.Header != written.Header || !bytes.Equal(got.Body, written.Body) || !bytes.Equal(got.Salt, written.Salt) || got.Position == 0 {
			t.Errorf("got %+v, want %+v with a position", got, written)
		}
	}
	if none, err := other.Last(t.Context(), "nodes"); len(all) != 2 || err != nil || none.Revision != 0 {
		t.Errorf("read %d events, want 2; a missing stream gave %+v, %v", len(all), none, err)
	}
	expect(t, other.ReadStream(t.Context(), "nodes", 0), "")
}

func wrongRevisionConflicts(t *testing.T, open func() events.Store) {
	store := open()
	mustAppend(t, store, Event("site-a", 1, `{}`))
	results := store.Append(t.Context(),
		[]events.Event{Event("site-a", 1, `{}`), Event("site-a", 2, `{}`)},
		[]events.Event{Event("site-b", 1, `{}`)},
		[]events.Event{Event("site-c", 2, `{}`)},
	)
	if !errors.Is(results[0], events.ErrConflict) || results[1] != nil || !errors.Is(results[2], events.ErrConflict) {
		t.Errorf("got %v, want a conflict, nil and a conflict", results)
	}
	expect(t, store.Read(t.Context(), events.Query{}), "site-a@1 site-b@1")
}

func readSelects(t *testing.T, open func() events.Store) {
	store, ctx := open(), t.Context()
	for _, e := range []events.Event{Event("call-1", 1, `{}`), Event("calls-r", 1, `{}`), Event("nodes", 1, `{}`), Event("call-1", 2, `{}`)} {
		mustAppend(t, store, e)
	}
	first := Collect(t, store.Read(ctx, events.Query{}))[0].Position
	expect(t, store.Read(ctx, events.Query{After: first, NoBodies: true}), "calls-r@1 nodes@1 call-1@2")
	expect(t, store.Read(ctx, events.Query{Categories: []string{"call", "nodes"}}), "call-1@1 nodes@1 call-1@2")
	expect(t, store.Read(ctx, events.Query{Categories: []string{"call"}, Backward: true}), "call-1@2 call-1@1")
	expect(t, store.Read(ctx, events.Query{After: first, Backward: true}), "call-1@2 nodes@1 calls-r@1")
	expect(t, store.Read(ctx, events.Query{Before: Collect(t, store.Read(ctx, events.Query{After: first}))[1].Position, After: first, Backward: true}), "calls-r@1")
	expect(t, store.ReadStream(ctx, "call-1", 1), "call-1@2")
}

func longReads(t *testing.T, open func() events.Store) {
	store, ctx := open(), t.Context()
	const count = 2000
	var batch []events.Event
	for revision := range int64(count) {
		if batch = append(batch, Event("nodes", revision+1, `{}`)); len(batch) == 500 {
			mustAppend(t, store, batch...)
			batch = nil
		}
	}
	backward := Collect(t, store.Read(ctx, events.Query{Backward: true}))
	slices.Reverse(backward)
	for _, got := range [][]events.Event{Collect(t, store.Read(ctx, events.Query{})), Collect(t, store.ReadStream(ctx, "nodes", 0)), backward} {
		if len(got) != count || !slices.IsSortedFunc(got, func(a, b events.Event) int { return int(a.Revision - b.Revision) }) {
			t.Errorf("read %d events, want %d in order", len(got), count)
		}
	}
}

func largestAppend(t *testing.T, open func() events.Store) {
	store := open()
	e := Event("catalog", 1, `"`+strings.Repeat("x", events.MaxAppendBytes-1024)+`"`)
	mustAppend(t, store, e)
	if got, err := store.Last(t.Context(), "catalog"); err != nil || !bytes.Equal(got.Body, e.Body) {
		t.Errorf("read %d bytes, %v; want %d", len(got.Body), err, len(e.Body))
	}
}

func largeEvents(t *testing.T, open func() events.Store) {
	store, ctx := open(), t.Context()
	for revision := range int64(7) {
		mustAppend(t, store, Event("catalog", revision+1, `"`+strings.Repeat("x", 800<<10)+`"`))
	}
	const forward = "catalog@1 catalog@2 catalog@3 catalog@4 catalog@5 catalog@6 catalog@7"
	expect(t, store.Read(ctx, events.Query{Categories: []string{"catalog", "catalog"}}), forward)
	expect(t, store.ReadStream(ctx, "catalog", 0), forward)
	expect(t, store.Read(ctx, events.Query{Backward: true}), "catalog@7 catalog@6 catalog@5 catalog@4 catalog@3 catalog@2 catalog@1")
}

func appendsKeepOrder(t *testing.T, open func() events.Store) {
	store := open()
	var appends [][]events.Event
	for _, revision := range []int64{1, 2, 2, 3} {
		appends = append(appends, []events.Event{Event("nodes", revision, `{}`)})
	}
	results := store.Append(t.Context(), appends...)
	if errors.Join(results[0], results[1], results[3]) != nil || !errors.Is(results[2], events.ErrConflict) {
		t.Errorf("got %v, want only the third to conflict", results)
	}
	expect(t, store.ReadStream(t.Context(), "nodes", 0), "nodes@1 nodes@2 nodes@3")
}

func wholeAppends(t *testing.T, open func() events.Store) {
	const appends, each = 40, 7
	writer, reader := open(), open()
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for i := range int64(appends) {
			var batch []events.Event
			for j := range int64(each) {
				batch = append(batch, Event("directory", i*each+j+1, `{}`))
			}
			if err := errors.Join(writer.Append(t.Context(), batch, []events.Event{Event("calls-r", i+1, `{}`)})...); err != nil {
				t.Error(err)
			}
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	query := events.Query{Categories: []string{"directory"}}
	for seen := int64(0); seen < appends*each; {
		for _, e := range Collect(t, reader.Read(ctx, query)) {
			if seen++; e.Revision != seen {
				t.Fatalf("read revision %d, want %d", e.Revision, seen)
			}
			query.After = e.Position
		}
		if seen%each != 0 {
			t.Fatalf("a read ended at revision %d, inside an append", seen)
		}
	}
}

func racingWriters(t *testing.T, open func() events.Store) {
	stores := []events.Store{open(), open(), open()}
	for revision := range int64(20) {
		results := make([]error, len(stores))
		var racers sync.WaitGroup
		for i, store := range stores {
			racers.Go(func() {
				results[i] = store.Append(t.Context(), []events.Event{Event("directory", revision+1, `{}`)})[0]
			})
		}
		racers.Wait()
		if losers := slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, events.ErrConflict) }); len(losers) != 1 || losers[0] != nil {
			t.Fatalf("revision %d: besides conflicts got %v, want one success", revision+1, losers)
		}
	}
}

func followerMissesNothing(t *testing.T, open func() events.Store) {
	const nodes, writers, each = 2, 8, 25
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var writing sync.WaitGroup
	for node := range nodes {
		log := events.NewLog(open())
		defer log.Close()
		for writer := range writers {
			writing.Go(func() {
				for range each {
					stream := fmt.Sprintf("calls-%d-%d", node, writer%2)
					if err := log.Append(stream, events.AnyRevision, events.Encode(events.ByHub("r"), events.RunLost{})); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	defer writing.Wait()

	heads, seen := map[string]events.Header{}, 0
	for event, err := range events.Follow(ctx, open(), events.Query{Categories: []string{"calls"}}) {
		if err != nil {
			t.Fatalf("after %d events: %v", seen, err)
		}
		if before := heads[event.Stream]; event.Revision != before.Revision+1 || before.Revision > 0 && event.Previous != before.Hash() {
			t.Fatalf("%s@%d does not follow revision %d", event.Stream, event.Revision, before.Revision)
		}
		heads[event.Stream] = event.Header
		if seen++; seen == nodes*writers*each {
			break
		}
	}
}

func waitEnds(t *testing.T, open func() events.Store) {
	store := open()
	mustAppend(t, store, Event("calls-r", 1, `{}`))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := store.Wait(ctx, events.Query{Categories: []string{"directory"}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v with nothing to read, want the context's error", err)
	}
}

func passingStreams(t *testing.T, open func() events.Store) {
	store, ctx := open(), t.Context()
	brief, long := Event("tmp-brief", 1, `{}`), Event("tmp-long", 1, `{}`)
	brief.Life, long.Life = time.Second, time.Hour
	mustAppend(t, store, brief)
	mustAppend(t, store, long)
	expect(t, store.Read(ctx, events.Query{}), "")
	if long.ID = uuid.NewString(); !errors.Is(store.Append(ctx, []events.Event{long})[0], events.ErrConflict) {
		t.Error("a passing stream took its first revision twice")
	}
	for deadline := time.Now().Add(30 * time.Second); len(Collect(t, store.ReadStream(ctx, "tmp-brief", 0))) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the event did not expire")
		}
	}
	if last, err := store.Last(ctx, "tmp-brief"); err != nil || last.Revision != 0 {
		t.Errorf("Last gave %+v, %v after expiry", last, err)
	}
	expect(t, store.ReadStream(ctx, "tmp-long", 0), "tmp-long@1")
}
