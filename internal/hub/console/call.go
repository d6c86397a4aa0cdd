package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/projections"
)

type callView struct {
	projections.Story
	Request events.Request
	Fate    string
	Token   string
	IsJob   bool
	Events  []*audit.Record // its own, oldest first
	Parts   list[*audit.Record]
	Search  found
}

const maxCallEvents = 5000

// call tells one call's story. A read is not on a stream of its own, so the log is
// searched, from the position that a link gives back to the time in the call's id.
func (c *Console) call(v visit) (view callView, err error) {
	id := v.PathValue("id")
	if !projections.IsCallID(id) {
		return view, missing("call", id)
	}
	var own []*audit.Record
	for event, err := range c.ledger.Store.ReadStream(v.Context(), events.CallStream(id), 0) {
		if err != nil {
			return view, err
		}
		own = append(own, new(audit.NewRecord(event)))
	}
	if !slices.ContainsFunc(own, startsOrFinishes) {
		earlier, err := c.searchForCall(v, id, &view)
		if err != nil {
			return view, err
		}
		own = append(earlier, own...)
	}
	if len(own) == 0 && view.Parts.Pager.Total == 0 && view.Search.Oldest == 0 {
		return view, missing("call", id)
	}
	for _, record := range own {
		if err := view.Apply(&record.Event); err != nil {
			return view, err
		}
		view.Token, view.Request = cmp.Or(view.Token, record.By.Token), cmp.Or(view.Request, view.Story.Request())
		body, _ := record.Decode()
		if job, isJob := body.(events.JobStarted); isJob {
			view.Call, view.Request, view.IsJob = job.Call, job.Request, true
		}
	}
	view.Call.ID, view.Events = id, own
	view.Fate, _ = view.Story.Fate()
	return view, nil
}

func startsOrFinishes(record *audit.Record) bool {
	return record.Type == "CallStarted" || record.Type == "CallFinished"
}

// searchForCall returns the events of a call that are not on its own stream.
func (c *Console) searchForCall(v visit, id string, view *callView) (own []*audit.Record, err error) {
	filter := audit.Filter{Call: id, Since: time.Unix(uuid.MustParse(id).Time().UnixTime()).Add(-clockSlack)}
	query := events.Query{Categories: []string{events.CallsCategory, events.CallCategory, events.JobCategory}, Before: v.position("before")}
	if at := v.position("at"); at != 0 && query.Before == 0 {
		for next, err := range c.ledger.Store.Read(v.Context(), events.Query{After: at, NoBodies: true}) {
			if query.Before = next.Position; err != nil {
				return nil, err
			}
			break
		}
	}
	view.Search, err = c.search(v.Context(), query, filter, maxCallEvents)
	var parts []*audit.Record
	for _, record := range slices.Backward(view.Search.Records) {
		switch {
		case record.Call != id:
			parts = append(parts, record)
		case record.Stream != events.CallStream(id):
			own = append(own, record)
		}
	}
	view.Parts = paged(v, parts)
	return own, err
}
