package audit

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/events/storetest"
)

// feedLog is a store whose one stream's events are about sites.
type feedLog struct {
	*sqlite.Store
	t        *testing.T
	revision int64
}

func newFeedLog(t *testing.T) *feedLog {
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "hub.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return &feedLog{Store: store, t: t}
}

func (l *feedLog) add(sites ...string) {
	var batch []events.Event
	for _, site := range sites {
		l.revision++
		batch = append(batch, storetest.Event("calls-run-202603", l.revision, fmt.Sprintf(`{"site":{"name":%q}}`, site)))
	}
	if err := errors.Join(l.Append(l.t.Context(), batch)[0], UpdateIndex(l.t.Context(), l.Store)); err != nil {
		l.t.Error(err)
	}
}

func (l *feedLog) page(request PageRequest) (page Page, revisions []int64) {
	l.t.Helper()
	page, err := ReadPage(l.t.Context(), l.Store, request)
	if err != nil {
		l.t.Fatal(err)
	}
	for _, event := range page.Events {
		revisions = append(revisions, event.Revision)
	}
	return page, revisions
}

func TestPagesMissAndRepeatNothing(t *testing.T) {
	t.Parallel()
	log := newFeedLog(t)
	request := PageRequest{Filter: Filter{Site: "EAST"}, Limit: 3}
	var got, want []int64
	for range 8 { // which ends with the index at the log's end
		log.add(append([]string{"east", "east"}, slices.Repeat([]string{"west"}, 248)...)...)
		want = append(want, log.revision-249, log.revision-248)
		if log.revision%500 != 0 {
			continue
		}
		for page := (Page{More: true}); page.More; request.After = page.Next {
			var revisions []int64
			page, revisions = log.page(request)
			got = append(got, revisions...)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !strings.Contains(string(request.After), "~2000~") {
		t.Errorf("the cursor %s has not passed the events that the filter turned down", request.After)
	}
}

func TestAPageWaitsForAnEventThatMatches(t *testing.T) {
	t.Parallel()
	log := newFeedLog(t)
	log.add("west")
	request := PageRequest{Filter: Filter{Site: "east"}, Wait: time.Millisecond}
	page, revisions := log.page(request)
	if len(revisions) > 0 || page.More || page.Next == "" {
		t.Fatalf("a wait that ran out gave %+v", page)
	}
	added := make(chan struct{})
	go func() {
		defer close(added)
		log.add("west")
		log.add("east")
	}()
	request.After, request.Wait = page.Next, MaxWait
	if _, revisions := log.page(request); !slices.Equal(revisions, []int64{3}) {
		t.Errorf("got revisions %v, want 3", revisions)
	}
	<-added
}

func TestACursorIsNeverTakenForAnotherEvent(t *testing.T) {
	t.Parallel()
	log, restored := newFeedLog(t), newFeedLog(t)
	log.add("east", "west")
	restored.add("east", "west", "north")
	page, _ := log.page(PageRequest{})
	for cursor, want := range map[Cursor]error{
		page.Next:                        ErrCursorGone,
		"call-x~1~1~0123456789abcdef":    ErrCursorGone,
		"tmp-code~1~1~0123456789abcdef":  ErrNoCursor,
		"call-\x00~1~1~0123456789abcdef": ErrNoCursor,
		"2":                              ErrNoCursor,
	} {
		if _, err := ReadPage(t.Context(), restored.Store, PageRequest{After: cursor}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", cursor, err, want)
		}
	}
}

func TestAPruningAheadOfACursorIsNotPassedOver(t *testing.T) {
	t.Parallel()
	log := newFeedLog(t)
	log.add("east", "west", "north")
	behind, _ := log.page(PageRequest{Limit: 1})
	level, _ := log.page(PageRequest{Limit: 2})
	pruned := events.Encode(events.ByHub("run"), events.Pruned{Through: 2})
	pruned.Stream, pruned.Revision = events.Prunings, 1
	if err := log.Append(t.Context(), []events.Event{pruned})[0]; err != nil {
		t.Fatal(err)
	}
	begunSince, _ := log.page(PageRequest{Limit: 1})
	for cursor, want := range map[Cursor]error{behind.Next: ErrCursorGone, level.Next: nil, begunSince.Next: nil} {
		if _, err := ReadPage(t.Context(), log.Store, PageRequest{After: cursor}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", cursor, err, want)
		}
	}
}

func TestPageRequestsInURLs(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 999, time.UTC)
	sent := PageRequest{
		Filter: Filter{
			Stream: "call", Type: "CallStarted", Site: "a&b", Person: "Zoë", Tool: "x y", Call: "c", Since: noon, Until: noon, Writes: true,
		},
		Categories: []string{"call", "job"}, After: "seals~1", Limit: 5, Wait: time.Minute,
	}
	if got, err := ParsePageRequest(sent.values().Encode()); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v (%v), want %+v", got, err, sent)
	}
	for query, want := range map[string]string{
		"sight=east":                   "the parameters are",
		"site=a&site=b":                "more than once",
		"site=a;b":                     "cannot be read",
		"categories=%00":               "must be text",
		"limit=1001":                   "from 1 to 1000",
		"wait=61":                      "from 0 to 60",
		"writes=yes":                   "true or false",
		"type=Nonsense":                "no event has the type",
		"since=2026-03-01T10:00":       "time zone",
		"since=today&until=2020-03-01": "later than until",
	} {
		if _, err := ParsePageRequest(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}

func TestAnEventHasTheTermsOfEveryFilterThatSelectsIt(t *testing.T) {
	event := storetest.Event("call-1", 1, `{"by":{"kind":"person","id":"b1","name":"Bo"},"site":{"id":"s1","name":"east"},
		"person":{"id":"p1","name":"Ana"},"tool":"Look","call":"c1","parent":"c2","inFlight":["c3"],"request":{"class":"write"}}`)
	has := termsOf(nil, &event)
	for _, filter := range []Filter{
		{Stream: "CALL"}, {Stream: " call-1"}, {Type: "tested"}, {Site: "s1"}, {Site: "East "}, {Tool: "look"}, {Writes: true},
		{Person: "ana"}, {Person: "p1"}, {Person: "bo"}, {Person: "b1"}, {Call: "c1"}, {Call: "C2"}, {Call: "c3"},
	} {
		_, selected := filter.Select(event)
		if terms := filter.terms(); !selected || len(terms) != 1 || !slices.Contains(has, terms[0]) {
			t.Errorf("%+v selects it: %t, but a search would miss it", filter, selected)
		}
	}
}
