package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/when"
)

const (
	auditRows = 100
	// searchTime bounds one search of a log that has no index. The page offers to go on from where it got to.
	searchTime = 2 * time.Second
	// clockSlack allows for the clocks of nodes, where time stands in for order.
	clockSlack = time.Minute
)

type auditView struct {
	found
	// Addition is set when Records are only what is new since the page was made.
	Addition bool
	Problem  string
	Seal     sealView
	Download string
	Trail    trail
}

// Streams are the categories to filter by.
func (auditView) Streams() []string {
	return []string{
		events.Directory, events.CallsCategory, events.CallCategory, events.JobCategory, events.SiteCategory,
		events.Approvals, events.Catalog, events.Credentials, events.Nodes, events.Seals, events.Prunings, events.Erasures,
	}
}

// found is the result of a search, newest first.
type found struct {
	Records []*audit.Record
	Newest  events.Position // that was looked at
	// If the search stopped before the start of the log, it got to Oldest, at Reached.
	Oldest  events.Position
	Reached time.Time
	Full    bool
}

func (c *Console) audit(v visit) (view auditView, err error) {
	view.Download = path("audit", "events.csv") + "?" + v.URL.RawQuery
	view.Trail = trailOf(v.URL.Query())
	if view.Seal, err = c.sealStatus(v.Context()); err != nil {
		return view, err
	}
	filter, mistake := filterOf(v)
	if mistake != nil {
		view.Problem = mistake.Error()
		return view, nil //nolint:nilerr // it is shown beside the filter
	}
	query := filter.Query()
	query.After, query.Before = v.position("after"), v.position("before")
	view.found, err = c.search(v.Context(), query, filter, auditRows)
	view.Addition = query.After != 0 && view.Oldest == 0
	return view, err
}

func (v visit) position(name string) events.Position {
	position, _ := strconv.ParseUint(v.field(name), 10, 63)
	return events.Position(position)
}

func filterOf(v visit) (audit.Filter, error) {
	since, err := v.moment("since")
	if err != nil {
		return audit.Filter{}, err
	}
	until, err := v.moment("until")
	if err != nil {
		return audit.Filter{}, err
	}
	return audit.Filter{
		Stream: v.field("stream"), Type: v.field("type"), Site: v.field("site"), Person: v.field("person"),
		Tool: v.field("tool"), Call: v.field("call"), Since: since.First, Until: until.Last, Writes: v.field("class") == "write",
	}, nil
}

// moment returns the zero Moment for an empty field.
func (v visit) moment(name string) (when.Moment, error) {
	if v.field(name) == "" {
		return when.Moment{}, nil
	}
	moment, err := when.InUTC(v.field(name))
	if err != nil {
		return moment, problem(http.StatusBadRequest, "%s: %.300v", name, err)
	}
	return moment, nil
}

// listed selects for the page and its CSV. Seals would crowd out the rest, so it takes them only if asked to.
func listed(filter audit.Filter, event events.Event) (audit.Record, bool) {
	if event.Stream == events.Seals && filter.Stream == "" && filter.Type == "" {
		return audit.Record{}, false
	}
	return filter.Select(event)
}

// A trail is the query of the Audit page from which a call was opened.
type trail string

// trailOf keeps the filters and the place in the list, but not the live page's own parameter.
func trailOf(query url.Values) trail {
	query.Del("after")
	return trail(query.Encode())
}

// Back is the address of that Audit page.
func (t trail) Back() string { return strings.TrimSuffix(path("audit")+"?"+string(t), "?") }

// To is the address of a call's page, which leads back there. at, unless 0, is near the call's end in the log.
func (t trail) To(call string, at events.Position) string {
	query := url.Values{}
	if at != 0 {
		query.Set("at", fmt.Sprint(at))
	}
	if t != "" {
		query.Set("from", string(t))
	}
	return strings.TrimSuffix(path("audit", "calls", call)+"?"+query.Encode(), "?")
}

// search reads backward.
func (c *Console) search(ctx context.Context, query events.Query, filter audit.Filter, limit int) (f found, _ error) {
	query.Backward, f.Newest = true, query.After
	deadline, last := time.Now().Add(searchTime), events.Event{}
	for event, err := range audit.Search(ctx, c.ledger.Store, filter, query) {
		if err != nil || filter.IsPast(&event) {
			return f, err
		}
		if f.Full = len(f.Records) == limit; f.Full || last.Position != 0 && time.Now().After(deadline) {
			f.Oldest, f.Reached = last.Position, last.Time
			break
		}
		f.Newest, last = max(f.Newest, event.Position), event
		if record, matches := listed(filter, event); matches {
			f.Records = append(f.Records, &record)
		}
	}
	return f, nil
}

type sealView struct {
	Hub      string
	Count    int64
	Time     time.Time
	Unsealed int
	Late     bool
}

const (
	maxUnsealed = 1000
	// sealLate is several times as long as nodes wait between seals.
	sealLate = time.Minute
)

func (c *Console) sealStatus(ctx context.Context) (sealView, error) {
	last, err := c.ledger.Store.Last(ctx, events.Seals)
	if err != nil {
		return sealView{}, err
	}
	body, _ := last.Decode() // there may be none yet
	sealed, _ := body.(events.Sealed)
	view := sealView{Hub: c.Admin.Keys.HubID, Count: sealed.Count, Time: last.Time}
	for event, err := range c.ledger.Store.Read(ctx, events.Query{After: last.Position, NoBodies: true}) {
		if err != nil || view.Unsealed == maxUnsealed {
			return view, err
		}
		view.Unsealed, view.Late = view.Unsealed+1, view.Late || time.Since(event.Time) > sealLate
	}
	return view, nil
}

// Capped reports whether there are more unsealed events than were counted.
func (s sealView) Capped() bool { return s.Unsealed == maxUnsealed }
