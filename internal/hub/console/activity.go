package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

const (
	windowMinutes = 60
	recentCalls   = 10
	// maxCounted bounds one reading of the log. Past it, the figures say where they start.
	maxCounted = 500_000
	// countingWait is how long a page waits for a reading before it shows what there is.
	countingWait = 300 * time.Millisecond
)

// activity is the last hour of the whole hub, counted from the log so that
// every node shows the same. It reads only when a page asks, and newest first.
type activity struct {
	ctx   context.Context
	tasks *sync.WaitGroup
	store events.Store

	mu       sync.Mutex
	reading  chan struct{} // closes when the reading under way ends
	position events.Position
	since    time.Time // events before it may have been missed
	hub      series
	sites    map[string]*siteActivity // by id
}

type siteActivity struct {
	series
	recent  []finishedCall        // newest first
	settled map[string]settlement // by the call's id
}

// A settlement is what a site's receipt said of a call whose answer was lost.
type settlement struct {
	fate   string
	minute int64
}

type tally struct{ Calls, Errors, Flaps, Bytes int64 }

func (t tally) plus(u tally) tally {
	return tally{t.Calls + u.Calls, t.Errors + u.Errors, t.Flaps + u.Flaps, t.Bytes + u.Bytes}
}

// A series is tallies by minute.
type series map[int64]tally

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }

func firstMinute() int64 { return minuteOf(time.Now()) - windowMinutes + 1 }

func (s series) add(at time.Time, t tally) { s[minuteOf(at)] = s[minuteOf(at)].plus(t) }

func (s series) total() (sum tally) {
	for _, t := range s {
		sum = sum.plus(t)
	}
	return sum
}

type finishedCall struct {
	events.Call
	Time         time.Time
	Position     events.Position
	Outcome      events.Outcome
	Reason       string
	Microseconds int64
	// Fate is set where the Outcome does not say whether the call ran.
	Fate string
}

func newActivity(ctx context.Context, tasks *sync.WaitGroup, store events.Store) *activity {
	return &activity{ctx: ctx, tasks: tasks, store: store, hub: series{}, sites: map[string]*siteActivity{}}
}

// refresh counts what is new in the log, or joins the reading that is doing so.
func (a *activity) refresh() {
	a.mu.Lock()
	if a.reading == nil {
		a.reading = make(chan struct{})
		a.forgetBefore(firstMinute())
		a.tasks.Go(a.read)
	}
	reading := a.reading
	a.mu.Unlock()
	select {
	case <-reading:
	case <-time.After(countingWait):
	}
}

func (a *activity) forgetBefore(first int64) {
	old := func(minute int64, _ tally) bool { return minute < first }
	maps.DeleteFunc(a.hub, old)
	maps.DeleteFunc(a.sites, func(_ string, site *siteActivity) bool {
		maps.DeleteFunc(site.series, old)
		maps.DeleteFunc(site.settled, func(_ string, s settlement) bool { return s.minute < first })
		return len(site.series) == 0
	})
}

func (a *activity) read() {
	query := events.Query{After: a.position, Backward: true, Categories: []string{events.CallsCategory, events.CallCategory, events.SiteCategory}}
	first, counted, reached, cutShort := firstMinute(), 0, time.Now(), false
	for event, err := range a.store.Read(a.ctx, query) {
		if cutShort = err != nil || counted == maxCounted; cutShort {
			break
		}
		if a.position = max(a.position, event.Position); minuteOf(event.Time) < first {
			break
		}
		a.count(&event)
		counted, reached = counted+1, event.Time
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if cutShort && counted > 0 { // otherwise the next reading starts from the same place
		a.since = reached
	}
	close(a.reading)
	a.reading = nil
}

func (a *activity) count(event *events.Event) {
	body, _ := event.Decode() // what this release cannot read is not counted
	a.mu.Lock()
	defer a.mu.Unlock()
	switch e := body.(type) {
	case events.RefusalsCounted:
		a.hub.add(event.Time, tally{Calls: int64(e.Count), Errors: int64(e.Count)})
	case events.TunnelClosed:
		a.site(e.Site.ID).add(event.Time, tally{Flaps: 1})
	case events.CallSettled:
		a.site(e.Site.ID).settled[e.ID] = settlement{e.Fate, minuteOf(event.Time)}
	case events.CallFinished:
		if len(e.Counts) > 0 {
			return // a tag call, whose sites count for it
		}
		t := tally{Calls: 1, Bytes: int64(e.Request.ArgumentsBytes + e.AnswerBytes)}
		if e.Outcome != events.Done {
			t.Errors = 1
		}
		if a.hub.add(event.Time, t); e.Site.ID != "" {
			site := a.site(e.Site.ID)
			site.add(event.Time, t)
			site.remember(finishedCall{e.Call, event.Time, event.Position, e.Outcome, e.Reason, e.Microseconds, hiddenFate(e)})
		}
	}
}

func hiddenFate(e events.CallFinished) string {
	switch {
	case e.Code != "" && e.Fate == string(statement.Ran):
		return e.Fate
	case e.MayHaveRun:
		return "may have run"
	}
	return ""
}

func (a *activity) site(id string) *siteActivity {
	if a.sites[id] == nil {
		a.sites[id] = &siteActivity{series: series{}, settled: map[string]settlement{}}
	}
	return a.sites[id]
}

func (s *siteActivity) remember(call finishedCall) {
	at := 0
	for at < len(s.recent) && s.recent[at].Position > call.Position {
		at++
	}
	if at < recentCalls {
		s.recent = slices.Insert(s.recent[:min(len(s.recent), recentCalls-1)], at, call)
	}
}

// ofHub returns the hub's chart, and each site's total by its id.
func (a *activity) ofHub() (chart, map[string]tally) {
	a.refresh()
	a.mu.Lock()
	defer a.mu.Unlock()
	totals := make(map[string]tally, len(a.sites))
	for id, site := range a.sites {
		totals[id] = site.total()
	}
	return a.chart(a.hub), totals
}

func (a *activity) ofSite(id string) (chart, []finishedCall) {
	a.refresh()
	a.mu.Lock()
	defer a.mu.Unlock()
	site := a.site(id)
	recent := slices.Clone(site.recent)
	for i, call := range recent {
		recent[i].Fate = cmp.Or(site.settled[call.ID].fate, call.Fate)
	}
	return a.chart(site.series), recent
}
