package endpoint

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

const (
	groupsPerPage = 100
	setsPerPage   = 100
	defaultRows   = 20
	// A group of up to smallGroup sites names them all; a larger one, its firstSites.
	smallGroup, firstSites = 50, 10
	// cutStep is in bytes; finer is not worth building a page again.
	cutStep = 64
	// shortPageBytes is what an assistant takes in at a glance, however many sites there are.
	shortPageBytes = 4000
)

type jobJSON struct {
	JobID      string          `json:"jobId,omitzero"`
	State      events.JobState `json:"state"`
	Total      int             `json:"total"`
	Finished   int             `json:"finished"`
	Counts     tagCounts       `json:"counts"`
	Rollout    *rolloutJSON    `json:",embed"` //nolint:staticcheck // it does not know this option of the JSON library
	Matched    *int            `json:"matched,omitzero"`
	Skipped    *choose.Skipped `json:"skipped,omitzero"`
	Stats      *query.Stats    `json:"stats,omitzero"`
	By         []query.Set     `json:"by,omitzero"`
	NextCursor string          `json:"nextCursor,omitzero"`
	Note       string          `json:"note,omitzero"`
	Rows       []query.Row     `json:"rows,omitzero"`
	Groups     []groupJSON     `json:"groups,omitzero"`
}

type groupJSON struct {
	Fate      events.Fate        `json:"fate,omitzero"`
	Outcome   events.Outcome     `json:"outcome,omitzero"` // none where a rollout's tool has not answered
	Check     events.CheckResult `json:"check,omitzero"`
	Count     int                `json:"count"`
	Sites     []string           `json:"sites"`
	MoreSites string             `json:"moreSites,omitzero"`
	Result    rawjson.Value      `json:"result,omitzero"`
	Diff      []query.Change     `json:"diff,omitzero"` // in place of the result
	Message   string             `json:"message,omitzero"`
	Cut       bool               `json:"cut,omitzero"` // the result or message, to fit the Read Cap
}

// A jobPage is one answer of get_job, on its way to fitting the Read Cap.
type jobPage struct {
	*query.Result
	job      projections.Job
	rollout  *rolloutPage // nil for a job
	started  *startAnswer
	limit    int
	settings events.Settings
	at       jobCursor
	cursor   func(jobCursor) string
}

func (p *jobPage) isPastTheEnd() bool {
	return p.at.entry >= len(p.Groups)+len(p.Rows) && p.at.set >= len(p.Sets)
}

// json returns as much as fits from the cursor on, and never nothing.
func (p *jobPage) json() jobJSON {
	switch {
	case !p.Request.GivesGroups():
		return p.table()
	case len(p.Groups) == 0:
		return p.with([]groupJSON{})
	case p.at.site != wholeGroups:
		return p.largest(1, p.settings.MaxPageSize, func(sites int) jobJSON {
			return p.with([]groupJSON{p.naming(p.at.entry, p.at.site, sites)})
		})
	}
	var groups []groupJSON
	bytes := 0
	for i := p.at.entry; i < len(p.Groups) && len(groups) < groupsPerPage && bytes < p.settings.ReadCapBytes; i++ {
		group := p.whole(i)
		groups = append(groups, group)
		bytes += len(group.Result) + len(rawjson.Encode(group.Diff))
	}
	if p.keepsShort() {
		groups = groups[:mostOnAShortPage(len(groups), func(n int) jobJSON { return p.with(groups[:n]) })]
	}
	if page := p.largest(1, len(groups), func(n int) jobJSON { return p.with(groups[:n]) }); p.fits(page) {
		return page
	}
	return p.largest(0, p.settings.ReadCapBytes/cutStep, func(n int) jobJSON { return p.cutTo(groups[0], n*cutStep) })
}

// table returns a page of rows, of sets, or of both side by side.
func (p *jobPage) table() jobJSON {
	sets := window(p.Sets, p.at.set, setsPerPage)
	rows := window(p.Rows, p.at.entry, min(cmp.Or(p.limit, defaultRows), p.settings.MaxPageSize))
	bytes := 0
	for i, row := range rows {
		bytes += len(row.Value)
		if bytes > p.settings.ReadCapBytes {
			rows = rows[:i+1]
			break
		}
	}
	sets, rows = p.shortTable(sets, rows)
	page := p.largest(1, max(len(sets), len(rows), 1), func(n int) jobJSON { return p.withTable(window(sets, 0, n), window(rows, 0, n)) })
	if len(rows) == 0 || p.fits(page) {
		return page
	}
	return p.largest(0, p.settings.ReadCapBytes/cutStep, func(n int) jobJSON {
		return p.withTable(window(sets, 0, 1), []query.Row{cutRow(rows[0], n*cutStep)})
	})
}

// keepsShort is false for what release 0.1.0 took too: get_job of a job, with at most groupBy. Its pages stay as they were.
func (p *jobPage) keepsShort() bool {
	return p.Request.Computes() || p.started != nil || p.rollout != nil
}

// shortTable returns the sets and rows of a short page. Rows that limit has asked for all stay.
func (p *jobPage) shortTable(sets []query.Set, rows []query.Row) ([]query.Set, []query.Row) {
	if p.limit != 0 {
		usual := window(rows, 0, defaultRows)
		return sets[:mostOnAShortPage(len(sets), func(n int) jobJSON { return p.withTable(sets[:n], usual) })], rows
	}
	most := mostOnAShortPage(max(len(sets), len(rows)), func(n int) jobJSON { return p.withTable(window(sets, 0, n), window(rows, 0, n)) })
	return window(sets, 0, most), window(rows, 0, most)
}

// mostOnAShortPage returns how many of some entries a short page holds, and at least one.
// If the first is too long by itself the rest get the room, so that a file still comes with its differences.
func mostOnAShortPage(entries int, build func(int) jobJSON) int {
	if entries <= 1 {
		return entries
	}
	room := shortPageBytes
	if first := len(rawjson.Encode(build(1))); first > room {
		room += first
	}
	if len(rawjson.Encode(build(entries))) <= room {
		return entries
	}
	return 1 + sort.Search(entries-1, func(n int) bool { return len(rawjson.Encode(build(n+2))) > room })
}

func window[T any](all []T, from, most int) []T {
	from = min(from, len(all))
	return all[from:min(from+most, len(all))]
}

// cutRow gives a value that is too long as the start of its text.
func cutRow(row query.Row, share int) query.Row {
	row.Cut = len(row.Value) > share || len(row.Message) > share
	row.Message = rawjson.Prefix(row.Message, share)
	if len(row.Value) > share {
		row.Value = rawjson.String(rawjson.Prefix(query.Plain(row.Value), share))
	}
	return row
}

func (p *jobPage) fits(page jobJSON) bool {
	return len(mcpwire.Structured(page).JSON()) <= p.settings.ReadCapBytes-readcap.Envelope
}

// largest returns the page for the largest number up to most that fits, or for least.
func (p *jobPage) largest(least, most int, build func(int) jobJSON) jobJSON {
	if page := build(most); p.fits(page) {
		return page
	}
	return build(least + sort.Search(most-least, func(n int) bool { return !p.fits(build(least + n + 1)) }))
}

// naming returns a group with some of its sites, and nothing of its answer.
func (p *jobPage) naming(index, from, sites int) groupJSON {
	group := p.Groups[index]
	from = min(from, len(group.Sites))
	to := min(from+sites, len(group.Sites))
	named := groupJSON{Fate: group.Fate, Outcome: group.Outcome, Check: group.Check, Count: group.Count, Sites: group.Sites[from:to]}
	if to < len(group.Sites) {
		named.MoreSites = p.cursor(jobCursor{finished: p.at.finished, hidden: p.at.hidden, entry: index, site: to})
	}
	return named
}

func (p *jobPage) whole(index int) groupJSON {
	group, sites := p.Groups[index], smallGroup
	if group.Count > smallGroup {
		sites = firstSites
	}
	whole := p.naming(index, 0, sites)
	whole.Result, whole.Message = group.Result, group.Text()
	if changes := p.Changes(index); changes != nil {
		whole.Result = nil
		whole.Diff = changes
	}
	return whole
}

// cutTo returns a page of one group, each part of which is cut to about share bytes.
func (p *jobPage) cutTo(whole groupJSON, share int) jobJSON {
	const labelBytes = 64
	whole.Result = p.Groups[p.at.entry].Result // a part of a difference would read as all of it
	group := p.naming(p.at.entry, 0, min(len(whole.Sites), share/labelBytes))
	group.Result, group.Message = whole.Result, rawjson.Prefix(whole.Message, share)
	group.Cut = len(whole.Result) > share || len(whole.Message) > share
	if len(whole.Result) > share {
		if p.Request.ShowsValues() { // a value is not a tool result, so it is cut as the text of one
			group.Result = mcpwire.Text(string(whole.Result)).JSON()
		}
		if group.Result = readcap.Fit(group.Result, share, p.settings.ReadCapBytes); len(group.Result) > share {
			group.Result = nil
		}
	}
	page := p.with([]groupJSON{group})
	if len(page.Note) > share {
		page.Note = ""
	}
	return page
}

// with puts groups, the first of which is the cursor's, into a page.
func (p *jobPage) with(groups []groupJSON) jobJSON {
	page := p.around(len(groups), 0)
	page.Groups = groups
	return page
}

func (p *jobPage) withTable(sets []query.Set, rows []query.Row) jobJSON {
	page := p.around(len(rows), len(sets))
	if p.Request.By != "" {
		page.By = append([]query.Set{}, sets...)
	}
	if p.Request.GivesRows() {
		page.Rows = append([]query.Row{}, rows...)
	}
	return page
}

// around returns the rest of a page that has some entries and sets.
func (p *jobPage) around(entries, sets int) jobJSON {
	n := p.Counts
	page := jobJSON{
		State: p.job.State(time.Now()), Total: p.job.Total, Finished: p.at.finished, Stats: p.Stats,
		Counts: tagCounts{n[events.Done], n[events.ToolError], n[events.NotPermitted], n[events.Refused], n[events.Failed]},
	}
	if p.rollout != nil {
		page.State = p.rollout.state
		page.Rollout = &p.rollout.added
	}
	if p.Request.Computes() {
		page.Matched = &p.Matched
		page.Skipped = &p.Skipped
	}
	next := *p
	next.at.entry += entries
	next.at.set += sets
	if p.at.site == wholeGroups && !next.isPastTheEnd() {
		page.NextCursor = p.cursor(next.at)
	}
	page.Note = p.note(page)
	if len(p.Unused) > 0 {
		page.Note = sentences(page.Note, fmt.Sprintf("No answer has anything to ignore at %.200s.", strings.Join(p.Unused, ", ")))
	}
	if p.started != nil {
		page.JobID = p.started.JobID
		page.Note = sentences(p.started.Note, page.Note)
	}
	return page
}

func (p *jobPage) note(page jobJSON) string {
	switch {
	case p.rollout != nil:
		return p.rollout.note
	case p.job.End == nil && time.Now().Before(p.job.WaitsUntil()):
		return "Not every site has answered, and the job waits for offline sites until " + p.job.WaitsUntil().UTC().Format(time.RFC3339) +
			". Call get_job with waitSeconds and no cursor."
	case p.job.End == nil:
		return "Not every site has answered. Call get_job with waitSeconds and no cursor."
	case p.job.End.Reason != "":
		return "The job ended early: " + p.job.End.Reason + "."
	case page.Finished < page.Total:
		return "The job ended before every site had answered."
	case page.NextCursor != "" && !p.Request.ShowsValues() && p.Request.GivesGroups():
		return "If the answers differ only in a timestamp or the like, try value, ignore or groupBy; for numbers, stats or order."
	}
	return ""
}
