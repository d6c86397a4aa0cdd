package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/query"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tooldef"
)

// jobFlags have hub call run its tool as a job.
type jobFlags struct {
	Job    bool        `help:"Run the tool as a job across the tag in its arguments, or the sites chosen below. Wait, and print the answers."`
	Start  startFlags  `embed:"" group:"With --job"`
	Answer answerFlags `embed:"" group:"With --job, or with the tool get_job"`
}

// selectionFlags choose the sites of a job or a rollout.
type selectionFlags struct {
	Where           string   `placeholder:"EXPR" help:"Only sites where this is true, such as 'site.attributes.region == \"East\"'."`
	Sites           []string `placeholder:"LABEL" help:"Only these sites."`
	SitesFrom       string   `placeholder:"JOB" help:"Only the sites of this earlier job."`
	SitesFromFilter string   `placeholder:"EXPR" help:"Only those of them whose answers pass this filter."`
}

func (f selectionFlags) check() error {
	if f.SitesFromFilter != "" && f.SitesFrom == "" {
		return cli.UsageError("--sites-from-filter goes with --sites-from")
	}
	return nil
}

func (f selectionFlags) within(tag string) selection.Selection {
	sites := selection.Selection{Tag: tag, Where: f.Where, Sites: f.Sites}
	if f.SitesFrom != "" {
		sites.SitesFrom = &events.SitesFrom{JobID: f.SitesFrom, Filter: f.SitesFromFilter}
	}
	return sites
}

type startFlags struct {
	selectionFlags
	WaitForSitesSeconds int `placeholder:"N" help:"How long to wait for sites that are offline, up to 86400."`
	Concurrency         int `placeholder:"N" help:"Sites at a time, 1 to 256 (default 64)."`
	TimeoutSeconds      int `placeholder:"N" help:"How long each site may take, 1 to 3600 (default: siteAnswerSeconds)."`
	ExpiresInSeconds    int `placeholder:"N" help:"How long to keep the answers, 1 to 86400 (default: a day)."`
}

type answerFlags struct {
	Filter  string             `placeholder:"EXPR" help:"Keep the answers for which this is true, such as 'data.disk.free < 10'."`
	Value   string             `placeholder:"EXPR" help:"Group, order or sum this, such as data.sales.total."`
	GroupBy jsontext.Pointer   `placeholder:"POINTER" help:"Group answers by the value at this JSON Pointer."`
	Order   query.Order        `placeholder:"asc|desc" help:"Print a row for each site, in the order of --value."`
	Limit   int                `placeholder:"N" help:"Print this many rows."`
	Stats   bool               `help:"Print the count, sum, min, max, mean, p50 and p95 of --value."`
	By      string             `placeholder:"EXPR" help:"Print those for each value of this too, such as site.attributes.region."`
	Ignore  []jsontext.Pointer `placeholder:"POINTER" sep:"none" help:"Leave this part of the data out when comparing. Repeatable."`
	Diff    bool               `help:"Show each smaller group as its difference from the largest."`
	CSV     bool               `help:"Print CSV: a line for each site, or the statistics."`
	FailOn  []string           `placeholder:"WHAT" help:"Exit 1 if any site has one of these outcomes (error, refused, failed, not-permitted, done), passes --filter (any-row) or is skipped (skipped)."`
}

// What --fail-on takes besides outcomes.
const (
	anyRow     = "any-row"
	anySkipped = "skipped"
)

func isSet[Flags any](flags Flags) bool { return !reflect.ValueOf(flags).IsZero() }

// checkJobFlags refuses flags that would do nothing, before any job is started.
func (c *callCommand) checkJobFlags() error {
	switch {
	case !c.Job && (isSet(c.Start) || isSet(c.Answer) && c.Tool != "get_job"):
		return cli.UsageError("flags that choose sites, run a job or compute over its answers go with --job")
	case c.Answer.CSV && (c.JSON || c.Answer.Diff || len(c.Answer.Ignore) > 0):
		return cli.UsageError("--csv does not go with --json, --diff or --ignore")
	case slices.Contains(c.Answer.FailOn, anyRow) && c.Answer.Filter == "":
		return cli.UsageError("--fail-on any-row needs a --filter, which says what is wrong")
	}
	known := jobStanding{}.tallies()
	for _, what := range c.Answer.FailOn {
		if _, isKnown := known[failKey(what)]; !isKnown {
			return cli.UsageError(fmt.Sprintf("--fail-on takes error, refused, failed, not-permitted, done, any-row or skipped, not %q", what))
		}
	}
	return c.Start.check()
}

func (f answerFlags) request() query.Request {
	request := query.Request{
		Filter: f.Filter, Value: f.Value, GroupBy: f.GroupBy, Order: f.Order, Limit: f.Limit,
		Stats: f.Stats, By: f.By, Ignore: f.Ignore, Diff: f.Diff,
	}
	if f.CSV {
		return request.AsTable()
	}
	return request
}

// A toolCaller calls one tool of the hub and returns its result.
type toolCaller func(tool string, arguments rawjson.Value) (rawjson.Value, error)

// jobStanding is what hub call needs of the answers of start_job and get_job. A refusal has none of it.
type jobStanding struct {
	JobID   string                 `json:"jobId"`
	State   events.JobState        `json:"state"`
	Counts  map[events.Outcome]int `json:"counts"`
	Matched int                    `json:"matched"`
	Skipped choose.Skipped         `json:"skipped"`
	query.Table
	NextCursor string `json:"nextCursor"`
	Note       string `json:"note"`
}

func standingOf(result rawjson.Value) jobStanding {
	tool, _ := rawjson.Decode[mcpwire.ToolResult](result)
	standing, _ := rawjson.Decode[jobStanding](tool.StructuredContent)
	return standing
}

// runJob starts a job and waits for its end. It returns the last result, if
// there is one to print, and an error unless the job is done and passes --fail-on.
func (f jobFlags) runJob(call toolCaller, tool string, arguments rawjson.Object) (rawjson.Value, error) {
	sites := f.Start.within(arguments.Text(tooldef.Tag))
	if !isSet(sites) || sites.Tag == "" && arguments.Get(tooldef.Tag) != nil {
		return nil, cli.UsageError(`--job needs a tag among the arguments, such as '{"tag": "All sites"}', or --where, --sites or --sites-from`)
	}
	start := struct {
		Tool      string        `json:"tool"`
		Arguments rawjson.Value `json:"arguments"`
		selection.Selection
		WaitForSitesSeconds int `json:"waitForSitesSeconds,omitzero"`
		Concurrency         int `json:"concurrency,omitzero"`
		TimeoutSeconds      int `json:"timeoutSeconds,omitzero"`
		ExpiresInSeconds    int `json:"expiresInSeconds,omitzero"`
		// With these the hub checks the question before it calls any site, and answers at once.
		query.Request
		WaitSeconds *int `json:"waitSeconds,omitzero"`
	}{
		Tool: tool, Arguments: arguments.Without(tooldef.Tag).JSON(), Selection: sites,
		WaitForSitesSeconds: f.Start.WaitForSitesSeconds, Concurrency: f.Start.Concurrency,
		TimeoutSeconds: f.Start.TimeoutSeconds, ExpiresInSeconds: f.Start.ExpiresInSeconds,
	}
	if request := f.Answer.request(); request.Computes() {
		start.Request = request
		start.WaitSeconds = new(0)
	}
	result, err := call("start_job", rawjson.Encode(start))
	started := standingOf(result)
	if started.JobID == "" {
		return result, err
	}
	cli.Note("%s", strings.TrimSpace("Started job "+started.JobID+". "+cli.Safe(started.Note)))
	return f.Answer.follow(call, started.JobID)
}

// askAgain reads a job that has been started before.
func (f answerFlags) askAgain(call toolCaller, arguments rawjson.Object) (rawjson.Value, error) {
	if len(arguments.Without("jobId")) > 0 {
		return nil, cli.UsageError(`with flags, the arguments of get_job are only '{"jobId": "…"}'`)
	}
	return f.follow(call, arguments.Text("jobId"))
}

type getJobArguments struct {
	JobID       string `json:"jobId"`
	WaitSeconds int    `json:"waitSeconds"`
	Cursor      string `json:"cursor,omitzero"`
	query.Request
}

// follow waits for a job's end, and returns as runJob does.
func (f answerFlags) follow(call toolCaller, id string) (rawjson.Value, error) {
	get := getJobArguments{JobID: id, WaitSeconds: 60, Request: f.request()}
	for {
		result, err := call("get_job", rawjson.Encode(get))
		if err != nil {
			return nil, fmt.Errorf("%w; the job goes on, and get_job or cancel_job takes its id", err)
		}
		standing := standingOf(result)
		switch {
		case standing.State == events.JobRunning:
		case standing.State == "":
			return result, nil
		case f.CSV:
			return nil, errors.Join(printTable(call, get, standing), f.verdict(standing))
		default:
			return result, f.verdict(standing)
		}
	}
}

// printTable follows the cursors from a first page, and prints nothing unless it has them all.
func printTable(call toolCaller, get getJobArguments, page jobStanding) error {
	table := page.Table
	for page.NextCursor != "" && (!get.GivesRows() || len(table.Rows) < get.Limit) {
		get.Cursor = page.NextCursor
		result, err := call("get_job", rawjson.Encode(get))
		page = standingOf(result)
		if page.State == "" || page.State == events.JobExpired {
			return cmp.Or(err, fmt.Errorf("a later page could not be read: %.300s", query.Plain(query.Gist(result))))
		}
		table.Rows = append(table.Rows, page.Rows...)
		table.Sets = append(table.Sets, page.Sets...)
	}
	if page.Skipped.Count > 0 {
		cli.Note("Sites skipped: %d (%s). %s", page.Skipped.Count, strings.Join(page.Skipped.Sites, ", "), cli.Safe(page.Skipped.Reason))
	}
	if slices.ContainsFunc(table.Rows, func(row query.Row) bool { return row.Cut }) {
		cli.Note("Some values were cut to the Read Cap; pick a part of them with --value.")
	}
	return table.WriteCSV(cli.Stdout, get.Request)
}

func (f answerFlags) verdict(standing jobStanding) error {
	if standing.State != events.JobDone {
		return errors.New("the job is " + string(standing.State))
	}
	var found []string
	for _, what := range f.FailOn {
		if sites := standing.tallies()[failKey(what)]; sites > 0 {
			found = append(found, fmt.Sprintf("%s at %d", what, sites))
		}
	}
	if len(found) > 0 {
		return errors.New("the check failed: " + strings.Join(found, ", ") + " of the sites")
	}
	return nil
}

// tallies returns how many sites meet each thing that --fail-on takes.
func (s jobStanding) tallies() map[string]int {
	tallies := map[string]int{anyRow: s.Matched, anySkipped: s.Skipped.Count}
	for _, outcome := range []events.Outcome{events.Done, events.ToolError, events.NotPermitted, events.Refused, events.Failed} {
		tallies[failKey(string(outcome))] = s.Counts[outcome]
	}
	return tallies
}

func failKey(what string) string { return strings.ReplaceAll(strings.TrimSpace(what), " ", "-") }
