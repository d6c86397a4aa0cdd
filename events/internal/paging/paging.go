// Package paging turns a store's short reads into long ones. A page is fetched
// whole before any of it is yielded, so a slow reader holds nothing in the database.
package paging

import (
	"cmp"
	"iter"
	"math"

	"sitehub/events"
)

// A page is full at either limit.
const (
	MaxEvents = 1000
	MaxBytes  = 4 << 20
)

// Page is the result of one short read.
type Page struct {
	Events []events.Event
	More   bool // the read stopped short of the end
	bytes  int
}

// Add appends e, and sets More if that fills the page.
func (p *Page) Add(e events.Event) {
	p.Events, p.bytes = append(p.Events, e), p.bytes+len(e.Body)
	p.More = len(p.Events) >= MaxEvents || p.bytes >= MaxBytes
}

// Reset empties the page, as before a read is tried again.
func (p *Page) Reset() { *p = Page{Events: p.Events[:0]} }

// Span is the positions between two others, which it leaves out.
type Span struct{ After, Before events.Position }

// End is past every position.
const End events.Position = math.MaxInt64

// Read yields the events of query. fetch fills a page with the first of them in a span.
func Read(query events.Query, fetch func(*Page, Span) error) iter.Seq2[events.Event, error] {
	return pages(func(page *Page, last *events.Event) error {
		span := Span{min(query.After, End), cmp.Or(min(query.Before, End), End)}
		if last != nil && query.Backward {
			span.Before = last.Position
		} else if last != nil {
			span.After = last.Position
		}
		return fetch(page, span)
	})
}

// ReadStream yields a stream's events. fetch fills a page with the first of them after a revision.
func ReadStream(after int64, fetch func(page *Page, after int64) error) iter.Seq2[events.Event, error] {
	return pages(func(page *Page, last *events.Event) error {
		if last != nil {
			return fetch(page, last.Revision)
		}
		return fetch(page, after)
	})
}

// Only returns the event of a page that holds at most one, and one with revision 0 otherwise.
func Only(fetch func(*Page) error) (events.Event, error) {
	var page Page
	if err := fetch(&page); err != nil || len(page.Events) == 0 {
		return events.Event{}, err
	}
	return page.Events[0], nil
}

// Headers returns those of one page's events.
func Headers(fetch func(*Page) error) ([]events.Header, error) {
	var page Page
	if err := fetch(&page); err != nil {
		return nil, err
	}
	headers := make([]events.Header, len(page.Events))
	for i := range page.Events {
		headers[i] = page.Events[i].Header
	}
	return headers, nil
}

func pages(fetch func(page *Page, last *events.Event) error) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		var page Page
		var last *events.Event
		for {
			if err := fetch(&page, last); err != nil {
				yield(events.Event{}, err)
				return
			}
			for _, event := range page.Events {
				if !yield(event, nil) {
					return
				}
			}
			if !page.More {
				return
			}
			last = new(page.Events[len(page.Events)-1])
			page.Reset()
		}
	}
}
