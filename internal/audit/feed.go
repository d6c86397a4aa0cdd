package audit

import (
	"cmp"
	"context"
	"time"

	"sitehub/events"
)

// The limits of a page.
const (
	MaxPageEvents = 1000
	MaxWait       = time.Minute
	maxPageBytes  = 4 << 20
	// pageTime bounds the search for one page, which may then be empty though there is more.
	pageTime = 2 * time.Second
	// restTime keeps someone who waits for a rare event from searching after every commit of a busy hub.
	restTime = 100 * time.Millisecond
)

// PageRequest asks for the next events that a filter selects.
type PageRequest struct {
	Filter
	Categories []string // all, if empty
	Omissions  bool     // as in events.Query
	After      Cursor
	Limit      int           // MaxPageEvents, if 0
	Wait       time.Duration // for an event, if there is none yet
}

// A Page is events in the log's order, without the bodies of credentials.
type Page struct {
	Events []events.Event
	// Next is past these events, and past those that the filter has turned down.
	Next Cursor
	// More is false once the page has reached the end of the log.
	More bool
}

// ReadPage returns the page after a cursor. Whoever asks again with its Next, on any node, misses and repeats nothing.
func ReadPage(ctx context.Context, store events.Store, request PageRequest) (Page, error) {
	from, err := request.After.find(ctx, store)
	if err != nil {
		return Page{}, err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, request.Wait)
	defer stopWaiting()
	page := Page{Next: request.After}
	query := events.Query{After: from.position, Categories: request.Categories, Omissions: request.Omissions}
	for {
		last, err := page.fill(ctx, store, request, query)
		if err != nil {
			return Page{}, err
		}
		if last.Position != 0 {
			query.After = last.Position
			page.Next = from.cursorAt(&last)
		}
		if page.More || len(page.Events) > 0 {
			return page, nil
		}
		select {
		case <-waiting.Done():
		case <-time.After(restTime):
			err = store.Wait(waiting, query)
		}
		if waiting.Err() != nil {
			return page, ctx.Err()
		}
		if err != nil {
			return page, err
		}
	}
}

// fill adds events until the page is full or the log ends, and returns the last event that it looked at, if any.
func (p *Page) fill(ctx context.Context, store events.Store, request PageRequest, query events.Query) (last events.Event, _ error) {
	limit := cmp.Or(request.Limit, MaxPageEvents)
	deadline := time.Now().Add(pageTime)
	size := 0
	for event, err := range Search(ctx, store, request.Filter, query) {
		if err != nil {
			return last, err
		}
		if event.Omitted != nil { // No cursor can name it, so it goes with the event that follows.
			p.Events = append(p.Events, event)
			continue
		}
		last = event
		if record, selected := request.Select(event); selected {
			p.Events = append(p.Events, record.Event)
			size += len(record.Body)
		}
		if len(p.Events) >= limit || size >= maxPageBytes || time.Now().After(deadline) {
			p.More = true
			break
		}
	}
	return last, nil
}
