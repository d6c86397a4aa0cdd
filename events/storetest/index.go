package storetest

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/index"
)

// IndexedStore is a store with a search index.
type IndexedStore interface {
	events.Store
	index.Store
}

// IndexedLog is one empty log under test, in a SQL database.
type IndexedLog struct {
	// Open and OpenReadOnly return stores that the caller will close when the test ends.
	Open, OpenReadOnly func() IndexedStore
	// Exec runs SQL in which tables need no schema's name.
	Exec func(statements string)
	// RemoveIndex leaves the log as release 0.1.0 made it.
	RemoveIndex func()
}

var indexEpoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// wordsOf takes each word of a body for a term.
func wordsOf(terms []index.Term, event *events.Event) []index.Term {
	for word := range strings.FieldsSeq(string(event.Body)) {
		terms = append(terms, index.NewTerm('w', word))
	}
	return terms
}

// RunIndex tests a store against the contract of index.Store. Its steps share one log, since that is slow to fill.
func RunIndex(t *testing.T, log IndexedLog) {
	store := log.Open()
	appendWords(t, store, 0, 2400)
	log.RemoveIndex()
	reader := log.OpenReadOnly()
	step := func(name string, test func(*testing.T)) {
		if !t.Run(name, test) {
			t.FailNow()
		}
	}

	step("ALogWithoutAnIndexIsScanned", func(t *testing.T) {
		searchesAgreeWithScans(t, reader, 3)
		expectIndexed(t, reader, 0)
	})
	step("NodesIndexAnOldLogTogetherWhileItGrows", func(t *testing.T) {
		var nodes sync.WaitGroup
		for range 2 {
			node := log.Open()
			nodes.Go(func() {
				if err := index.Update(t.Context(), node, wordsOf); err != nil {
					t.Error(err)
				}
			})
		}
		appendWords(t, store, 2400, 4000)
		nodes.Wait()
		noError(t, index.Update(t.Context(), store, wordsOf))
		expectIndexed(t, reader, 4000)
		searchesAgreeWithScans(t, reader, 10)
		appendWords(t, store, 4000, 4100)
		searchesAgreeWithScans(t, reader, 10)
	})
	step("ASearchReadsLittleElse", func(t *testing.T) {
		byTerm := index.Query{Terms: []index.Term{index.NewTerm('w', "ONLY17")}}
		if got := len(positionsIn(t, index.Search(t.Context(), reader, byTerm), nil)); got != 1+101 {
			t.Errorf("a search for one event read %d, want it and the tail", got)
		}
		byTime := index.Query{Since: indexEpoch.Add(1500 * time.Minute), Until: indexEpoch.Add(1501 * time.Minute)}
		if got := len(positionsIn(t, index.Search(t.Context(), reader, byTime), nil)); got != index.BlockEvents+101 {
			t.Errorf("a search for a minute read %d events, want one block and the tail", got)
		}
	})
	step("ABlockThatDoesNotFitIsDropped", func(t *testing.T) {
		noError(t, store.PutBlock(t.Context(), index.Block{After: 500, Through: 1000}, events.Event{}))
		noError(t, store.PutBlock(t.Context(), index.Block{After: 1000, Through: 2500}, events.Event{}))
		lost := events.Event{Position: 4100, Header: events.Header{ID: "lost in a failover"}}
		noError(t, store.PutBlock(t.Context(), index.Block{After: 4000, Through: 4100}, lost))
		expectIndexed(t, reader, 4000)
	})
	step("DeletedEventsAreCompactedAway", func(t *testing.T) {
		log.Exec(`DELETE FROM events WHERE position <= 3000 AND position % 10 <> 3`)
		expectIndexed(t, reader, 1300)
		noError(t, index.Compact(t.Context(), store, wordsOf, 3001))
		blocks, err := reader.Blocks(t.Context(), index.BlockQuery{Before: 5000, Until: time.Now().UnixMicro(), Limit: 10})
		if err != nil || len(blocks) != 2 || blocks[0].Events != 300 {
			t.Errorf("%d blocks are left (%v), want one of 300 events and one untouched", len(blocks), err)
		}
		expectIndexed(t, reader, 1300)
		searchesAgreeWithScans(t, reader, 10)
	})
	step("NoChangeToTheIndexHidesAnEventUnnoticed", func(t *testing.T) {
		appendWords(t, store, 4100, 4800) // so that an index made anew has two blocks
		for _, change := range []string{
			`DELETE FROM index_shards WHERE shard = 7`,
			`UPDATE index_shards SET entries = substr(entries, 1, 3) WHERE shard = 7`,
			`UPDATE index_blocks SET latest = latest - 1`,
			`UPDATE index_blocks SET earliest = earliest + 1`,
			`DELETE FROM index_blocks WHERE after = 0`,
			`UPDATE index_blocks SET after = after - 1 WHERE after > 0`,
			`INSERT INTO index_blocks SELECT max(through) + 5000, max(through), 0, 0, 0 FROM index_blocks`,
		} {
			log.Exec(change)
			_, err := index.Check(t.Context(), reader, wordsOf)
			if _, hidden := errors.AsType[*index.HiddenError](err); !hidden && !errors.Is(err, index.ErrDamaged) {
				t.Errorf("after %s, the check gave %v", change, err)
			}
			log.Exec(`DELETE FROM index_blocks`)
			noError(t, index.Update(t.Context(), store, wordsOf))
		}
		searchesAgreeWithScans(t, reader, 3)
	})
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// appendWords adds events a minute apart, of which some have a clock that is behind.
func appendWords(t *testing.T, store events.Store, from, to int) {
	var appends [][]events.Event
	for i := from; i < to; i++ {
		event := Event([]string{"call-", "job-"}[i%2]+strconv.Itoa(i), 1, fmt.Sprintf("only%d seven%d three%d", i, i%7, i%3))
		event.Time = indexEpoch.Add(time.Duration(i-i%4/3*30) * time.Minute)
		appends = append(appends, []events.Event{event})
	}
	noError(t, errors.Join(store.Append(t.Context(), appends...)...))
}

func expectIndexed(t *testing.T, store index.Store, want int64) {
	t.Helper()
	if got, err := index.Check(t.Context(), store, wordsOf); err != nil || got != want {
		t.Fatalf("%d events are indexed (%v), want %d", got, err, want)
	}
}

func positionsIn(t *testing.T, reading iter.Seq2[events.Event, error], wanted func(*events.Event) bool) (positions []events.Position) {
	t.Helper()
	for event, err := range reading {
		noError(t, err)
		if wanted == nil || wanted(&event) {
			positions = append(positions, event.Position)
		}
	}
	return positions
}

func searchesAgreeWithScans(t *testing.T, store index.Store, searches int) {
	t.Helper()
	var all []events.Event
	positionsIn(t, store.Read(t.Context(), events.Query{}), func(event *events.Event) bool {
		all = append(all, *event)
		return false
	})
	random := rand.New(rand.NewPCG(uint64(len(all)), 1))
	for range searches {
		query, wanted := randomSearch(random)
		var want []events.Position
		for i := range all {
			if wanted(&all[i]) && all[i].Position > query.After && (query.Before == 0 || all[i].Position < query.Before) {
				want = append(want, all[i].Position)
			}
		}
		if query.Backward {
			slices.Reverse(want)
		}
		if got := positionsIn(t, index.Search(t.Context(), store, query), wanted); !slices.Equal(got, want) {
			t.Errorf("%+v found %d events, and a scan %d", query, len(got), len(want))
		}
	}
	nothing := index.Query{Terms: []index.Term{index.NewTerm('w', "nothing")}}
	if got := positionsIn(t, index.Search(t.Context(), store, nothing), nil); !slices.Contains(got, all[len(all)-1].Position) {
		t.Error("a search did not end with the log's newest event")
	}
}

func randomSearch(random *rand.Rand) (query index.Query, wanted func(*events.Event) bool) {
	heads := func() bool { return random.IntN(2) == 0 }
	words := []string{fmt.Sprint("seven", random.IntN(7)), fmt.Sprint("three", random.IntN(3))}[:random.IntN(3)]
	for _, word := range words {
		query.Terms = append(query.Terms, index.NewTerm('w', word))
	}
	if heads() {
		query.Since = indexEpoch.Add(time.Duration(random.IntN(3000)) * time.Minute)
		query.Until = query.Since.Add(1200 * time.Minute)
	}
	if heads() {
		query.After = events.Position(999 + random.IntN(3))
	}
	query.Backward = heads()
	if query.Backward && heads() {
		query.Before = events.Position(2999 + random.IntN(3))
	}
	return query, func(event *events.Event) bool {
		has := strings.Fields(string(event.Body))
		inTime := query.Since.IsZero() || !event.Time.Before(query.Since) && !event.Time.After(query.Until)
		return inTime && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(has, word) })
	}
}
