package endpoint

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

func init() {
	own("list_site_calls", ownTool{
		title:       "List my calls",
		description: "Lists your own past calls to sites, newest first, with whether each ran. Finds a write whose answer was lost.",
		properties: `{"since":{"type":"string","description":"RFC 3339, a UTC date, yesterday, or 2h (ago)."},"until":{"type":"string"},
			"site":{"type":"string"},"tool":{"type":"string"},"writesOnly":{"type":"boolean"},
			"outcome":{"type":"string","enum":["done","error","refused","not permitted","failed"]},"cursor":{"type":"string"}}`,
	}, listSiteCalls)
}

// A page of calls is full at any of these limits.
const (
	callsToAPage  = 50
	callPageBytes = 24 << 10 // of arguments
	callPageTime  = 3 * time.Second
)

var callOutcomes = []events.Outcome{events.Done, events.ToolError, events.Refused, events.NotPermitted, events.Failed}

type siteCallsArguments struct {
	Since      string `json:"since"`
	Until      string `json:"until"`
	Site       string `json:"site"`
	Tool       string `json:"tool"`
	WritesOnly bool   `json:"writesOnly"`
	Outcome    string `json:"outcome"`
	Cursor     string `json:"cursor"`
}

type siteCallsAnswer struct {
	Calls      []siteCall `json:"calls"`
	NextCursor string     `json:"nextCursor,omitzero"`
}

type siteCall struct {
	CallID string    `json:"callId"`
	Time   time.Time `json:"time"`
	Site   string    `json:"site"`
	Tool   string    `json:"tool"`
	// Arguments are as they were logged: an object with its secrets masked or, if they were cut, text.
	Arguments    rawjson.Value  `json:"arguments,omitzero"`
	ArgumentsCut bool           `json:"argumentsCut,omitzero"`
	Outcome      events.Outcome `json:"outcome,omitzero"`
	Fate         string         `json:"fate"`
	PartOf       string         `json:"partOf,omitzero"` // a tag call, job or rollout
}

func listSiteCalls(c ownCall, arguments siteCallsArguments) (siteCallsAnswer, *projections.Refusal) {
	filter, refusal := arguments.filter(c)
	if refusal != nil {
		return siteCallsAnswer{}, refusal
	}
	outcome := events.Outcome(projections.Key(arguments.Outcome))
	if outcome != "" && !slices.Contains(callOutcomes, outcome) {
		return siteCallsAnswer{}, projections.Refuse(events.ValidationFailed, "outcome must be done, error, refused, not permitted or failed.")
	}
	listing := newListing(c.Keys, c.Caller.Person.ID, "list_site_calls")
	from, ok := listing.from(strings.TrimSpace(arguments.Cursor))
	if !ok {
		return siteCallsAnswer{}, projections.Refuse(events.ValidationFailed,
			"cursor is not a nextCursor that list_site_calls gave you; leave it out to start from your newest call.")
	}
	before, _ := strconv.ParseUint(from, 10, 64) // 0 is the end of the log

	calls, next, err := c.findCalls(filter, outcome, events.Position(before))
	if err != nil {
		return siteCallsAnswer{}, projections.Refuse(events.InternalError, "The Hub cannot read its event log.")
	}
	answer := siteCallsAnswer{Calls: calls}
	if next != 0 {
		answer.NextCursor = listing.cursor(strconv.FormatUint(uint64(next), 10))
	}
	return answer, nil
}

func (a siteCallsArguments) filter(c ownCall) (audit.Filter, *projections.Refusal) {
	since, refusal := momentOf("since", a.Since)
	if refusal != nil {
		return audit.Filter{}, refusal
	}
	until, refusal := momentOf("until", a.Until)
	if refusal != nil {
		return audit.Filter{}, refusal
	}
	if !until.IsZero() && since.First.After(until.Last) {
		return audit.Filter{}, projections.Refuse(events.ValidationFailed, "since is later than until.")
	}
	filter := audit.Filter{Person: c.Caller.Person.ID, Since: since.First, Until: until.Last, Writes: a.WritesOnly}
	return ledger.Get2(c.Ledger, func(s *projections.State) (audit.Filter, *projections.Refusal) {
		filter.Tool = s.RealName(filter.Person, strings.TrimSpace(a.Tool))
		label := projections.Key(a.Site)
		if label == "" {
			return filter, nil
		}
		if refusal := s.CheckLabels(filter.Person, []string{label}); refusal != nil {
			return filter, refusal
		}
		filter.Site = s.Site(label).ID
		return filter, nil
	})
}

func momentOf(name, text string) (moment when.Moment, _ *projections.Refusal) {
	if strings.TrimSpace(text) == "" {
		return moment, nil
	}
	if err := moment.UnmarshalText([]byte(projections.Clip(text))); err != nil {
		return moment, projections.Refuse(events.ValidationFailed, "%s: %v.", name, err)
	}
	return moment, nil
}

// findCalls returns a page of the calls below a position and, unless it has reached the first, the position to go on below.
func (c ownCall) findCalls(filter audit.Filter, outcome events.Outcome, before events.Position) ([]siteCall, events.Position, error) {
	var calls []siteCall
	size := 0
	deadline := time.Now().Add(callPageTime)
	for event, err := range audit.Search(c.ctx, c.Ledger.Store, filter, events.Query{Backward: true, Before: before}) {
		if err != nil || filter.IsPast(&event) {
			return calls, 0, err
		}
		record, selected := filter.Select(event)
		if selected && c.mayList(&record) {
			call, err := c.siteCallOf(&record)
			if err != nil {
				return nil, 0, err
			}
			if outcome == "" || call.Outcome == outcome {
				if len(calls) == callsToAPage || size >= callPageBytes {
					return calls, before, nil
				}
				calls = append(calls, call)
				size += len(call.Arguments)
			}
		}
		before = event.Position
		if time.Now().After(deadline) {
			return calls, before, nil
		}
	}
	return calls, 0, nil
}

// mayList reports whether a record is the one that holds the request of the caller's call, to a site where they have a grant now.
// A call that was refused for want of one must look like a call to no site, and those are not listed.
func (c ownCall) mayList(record *audit.Record) bool {
	isCall := record.Type == "CallStarted" || record.Type == "CallFinished"
	if !isCall || record.Request == nil || record.Person.ID != c.Caller.Person.ID {
		return false
	}
	return ledger.Get(c.Ledger, func(s *projections.State) bool {
		site := s.SiteByID(record.Site.ID)
		return site != nil && s.ScopeOf(c.Caller.Person.ID).Has(site)
	})
}

func (c ownCall) siteCallOf(record *audit.Record) (_ siteCall, err error) {
	var story projections.Story
	if record.Stream == events.CallStream(record.Call) {
		story, err = c.Ledger.Story(c.ctx, record.Call)
	} else {
		err = story.Apply(&record.Event)
	}
	if err != nil {
		return siteCall{}, err
	}
	request := story.Request()
	call := siteCall{
		CallID: record.Call, Time: record.Time.Truncate(time.Millisecond), Site: record.Site.Name, Tool: record.Tool, PartOf: record.Parent,
		Arguments: rawjson.Value(request.Arguments), ArgumentsCut: request.ArgumentsCut,
	}
	if !call.Arguments.IsValid() {
		call.Arguments = rawjson.String(request.Arguments)
	}
	call.Fate, call.Outcome = story.Fate()
	// What the assistant was told of a call that ran is no outcome of it: the answer was lost or withheld.
	if story.Finished != nil && call.Fate != string(statement.Ran) {
		call.Outcome = cmp.Or(call.Outcome, story.Finished.Outcome)
	}
	return call, nil
}
