package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/events/index"
	"sitehub/internal/audit"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

type callView struct {
	projections.Story
	Request events.Request
	Token   string
	Job     *jobStory       // nil unless the call started one
	Events  []*audit.Record // its own and the orders that touched it, oldest first
	Parts   list[*audit.Record]
	Search  found
	Trail   trail
}

type jobStory struct {
	events.JobStarted
	End          *events.JobEnded
	Began, Ended time.Time
}

// Expired reports whether the job's answers are gone, so that its own page has nothing to add.
func (j *jobStory) Expired() bool {
	return time.Since(j.Began) > time.Duration(j.LifeSeconds)*time.Second
}

// Chosen returns how a job's sites were chosen, or "" if a tag alone chose them.
func (c callView) Chosen() string {
	if c.Job == nil || c.Job.Selected().String() == c.Request.Tag {
		return ""
	}
	return c.Job.Selected().String()
}

// Across names the sites of a tag call or job in a few words. It is empty for a call to one site.
func (c callView) Across() string {
	switch {
	case c.Call.Parent != "":
		return ""
	case c.Chosen() != "":
		return plural(int64(c.Job.Total), "chosen site")
	}
	return c.Request.Tag
}

// A verdict is a call's fate in a few words, and the class that colours them.
type verdict struct{ Words, Tone string }

// Verdict is what became of the call, whatever its assistant was told.
func (c callView) Verdict() verdict {
	fate, outcome := c.Fate()
	switch {
	case c.Finished == nil && c.Settled == nil:
		return verdict{"running", "busy"}
	case c.Finished != nil && c.Finished.Cancelled:
		return verdict{"cancelled", "warn"}
	case fate == string(statement.Ran) && outcome == events.ToolError:
		return verdict{"ran, with an error", "bad"}
	case fate == string(statement.Ran):
		return verdict{fate, "good"}
	case fate == string(statement.DidNotRun):
		return verdict{fate, "off"}
	}
	return verdict{"may have run", "warn"}
}

// Receipt returns the fate that the site has signed, or "".
func (c callView) Receipt() string {
	switch {
	case c.Settled != nil && c.Settled.Receipt != "":
		return c.Settled.Fate
	case c.Finished != nil && c.Finished.Receipt != "":
		return c.Finished.Fate
	}
	return ""
}

// Unsettled reports whether the page may still change.
func (c callView) Unsettled() bool {
	if c.Job != nil {
		return c.Job.End == nil
	}
	fate, _ := c.Fate()
	return c.Started != nil && fate == projections.Pending
}

// call tells the story of one call or job.
func (c *Console) call(v visit) (view callView, err error) {
	id := projections.Key(v.PathValue("id"))
	if !projections.IsCallID(id) {
		return view, missing("call", id)
	}
	from, _ := url.ParseQuery(v.field("from")) // what is damaged is left out
	view.Trail = trailOf(from)

	view.Events, err = c.readStreams(v.Context(), events.CallStream(id), events.JobStream(id))
	if err != nil {
		return view, err
	}
	if !slices.ContainsFunc(view.Events, holdsWholeCall) {
		if err := c.searchForCall(v, id, &view); err != nil {
			return view, err
		}
	}
	if len(view.Events) == 0 && view.Parts.Pager.Total == 0 && view.Search.Oldest == 0 {
		return view, missing("call", id)
	}
	if err := view.fold(); err != nil {
		return view, err
	}
	view.Call.ID = id

	approvals, err := audit.ApprovalsBehind(v.Context(), c.ledger.Store, view.Events)
	if err != nil {
		return view, err
	}
	orders, err := c.ordersAbout(v.Context(), view.Call)
	view.Events = slices.Concat(view.Events, approvals, orders)
	slices.SortFunc(view.Events, func(a, b *audit.Record) int { return cmp.Compare(a.Position, b.Position) })
	return view, err
}

// fold reads the call out of its Events. Of a job, it takes the job rather than the start_job that shares its id.
func (c *callView) fold() error {
	for _, record := range c.Events {
		if err := c.Apply(&record.Event); err != nil {
			return err
		}
		c.Token = cmp.Or(c.Token, record.By.Token)
		switch body, _ := record.Decode(); e := body.(type) {
		case events.JobStarted:
			c.Job = &jobStory{JobStarted: e, Began: record.Time}
		case events.JobEnded:
			if c.Job != nil {
				c.Job.End = &e
				c.Job.Ended = record.Time
			}
		}
	}
	c.Request = c.Story.Request()
	if c.Job != nil {
		c.Story = projections.Story{Call: c.Job.Call}
		c.Request = c.Job.Request
	}
	return nil
}

func (c *Console) readStreams(ctx context.Context, streams ...string) (records []*audit.Record, _ error) {
	for _, stream := range streams {
		for event, err := range c.ledger.Store.ReadStream(ctx, stream, 0) {
			if err != nil {
				return nil, err
			}
			records = append(records, new(audit.NewRecord(event)))
		}
	}
	return records, nil
}

// holdsWholeCall reports whether a record shows that its stream is all there is: that of a call to one site.
func holdsWholeCall(record *audit.Record) bool {
	return (record.Type == "CallStarted" || record.Type == "CallFinished") && record.Site.Name != ""
}

// earliestOf is a time before every event of a call, whose id holds the time at which it began.
func earliestOf(callID string) time.Time {
	return time.Unix(uuid.MustParse(callID).Time().UnixTime()).Add(-clockSlack)
}

const maxCallEvents = 5000

// searchForCall adds the events that are not on the call's own streams: those of a read, and its parts.
func (c *Console) searchForCall(v visit, id string, view *callView) (err error) {
	query := events.Query{Categories: []string{events.CallsCategory, events.CallCategory}, Before: v.position("before")}
	if _, indexed := c.ledger.Store.(index.Store); !indexed && query.Before == 0 {
		query.Before, err = c.positionPast(v.Context(), lastPosition(view.Events, v.position("at")))
		if err != nil {
			return err
		}
	}
	view.Search, err = c.search(v.Context(), query, audit.Filter{Call: id, Since: earliestOf(id)}, maxCallEvents)
	var parts []*audit.Record
	for _, record := range slices.Backward(view.Search.Records) {
		switch {
		case record.Call != id:
			parts = append(parts, record)
		case record.Stream != events.CallStream(id):
			view.Events = append(view.Events, record)
		}
	}
	view.Parts = paged(v, parts)
	return err
}

// lastPosition returns where a call ended, by its own events or else by a link's hint. It is 0 if that is not known.
func lastPosition(own []*audit.Record, hint events.Position) events.Position {
	for _, record := range slices.Backward(own) {
		switch record.Type {
		case "JobEnded", "CallFinished":
			return record.Position
		case "JobStarted":
			return 0
		}
	}
	return hint
}

// stragglers is how long after the end of a tag call or job its sites in flight may still log theirs.
const stragglers = 10 * time.Second

// positionPast returns a position after every event of a call that ended at last, or 0 for the end of the log.
func (c *Console) positionPast(ctx context.Context, last events.Position) (events.Position, error) {
	if last == 0 {
		return 0, nil
	}
	var first time.Time
	seen := 0
	for event, err := range c.ledger.Store.Read(ctx, events.Query{After: last, NoBodies: true}) {
		first = cmp.Or(first, event.Time)
		seen++
		if err != nil || seen > maxCallEvents || event.Time.Sub(first) > stragglers {
			return event.Position, err
		}
	}
	return 0, nil
}

// ordersAbout returns operators' orders that touched a call, one of its parts, or the whole that it is part of.
func (c *Console) ordersAbout(ctx context.Context, call events.Call) ([]*audit.Record, error) {
	filter := audit.Filter{Type: "OperatorActed", Since: earliestOf(call.ID)}
	orders, err := c.search(ctx, events.Query{Categories: []string{events.Nodes}}, filter, maxCallEvents)
	return slices.DeleteFunc(orders.Records, func(order *audit.Record) bool {
		toItsWhole := call.Parent != "" && order.Call == call.Parent
		return !toItsWhole && order.Call != call.ID && order.Parent != call.ID && !slices.Contains(order.InFlight, call.ID)
	}), err
}
