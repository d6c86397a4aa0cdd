package endpoint

import (
	"sort"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"sitehub/events"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/readcap"
	"sitehub/projections"
)

const (
	groupsPerPage = 100
	// A group of up to smallGroup sites names them all; a larger one, its firstSites.
	smallGroup, firstSites = 50, 10
)

type jobJSON struct {
	State      events.JobState `json:"state"`
	Total      int             `json:"total"`
	Finished   int             `json:"finished"`
	Counts     tagCounts       `json:"counts"`
	Groups     []groupJSON     `json:"groups"`
	NextCursor string          `json:"nextCursor,omitzero"`
	Note       string          `json:"note,omitzero"`
}

type groupJSON struct {
	Outcome   events.Outcome `json:"outcome"`
	Count     int            `json:"count"`
	Sites     []string       `json:"sites"`
	MoreSites string         `json:"moreSites,omitzero"`
	Result    rawjson.Value  `json:"result,omitzero"`
	Message   string         `json:"message,omitzero"`
	Cut       bool           `json:"cut,omitzero"` // the result or message, to fit the Read Cap
}

// A jobPage is one answer of get_job, on its way to fitting the Read Cap.
type jobPage struct {
	*jobstore.Grouping
	job      projections.Job
	groupBy  jsontext.Pointer
	settings events.Settings
	at       jobCursor
	cursor   func(jobCursor) string
}

// json returns as much as fits from the cursor on, and never nothing.
func (p *jobPage) json() jobJSON {
	if len(p.Groups) == 0 {
		return p.with(nil)
	}
	if p.at.site != wholeGroups {
		return p.largest(1, p.settings.MaxPageSize, func(sites int) jobJSON {
			return p.with([]groupJSON{p.naming(p.at.group, p.at.site, sites)})
		})
	}
	var groups []groupJSON
	bytes := 0
	for i := p.at.group; i < len(p.Groups) && len(groups) < groupsPerPage && bytes < p.settings.ReadCapBytes; i++ {
		groups = append(groups, p.whole(i))
		bytes += len(p.Groups[i].Result)
	}
	if page := p.largest(1, len(groups), func(n int) jobJSON { return p.with(groups[:n]) }); p.fits(page) {
		return page
	}
	const step = 64 // bytes; finer is not worth building the page again
	return p.largest(0, p.settings.ReadCapBytes/step, func(n int) jobJSON { return p.cutTo(groups[0], n*step) })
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
	named := groupJSON{Outcome: group.Outcome, Count: group.Count, Sites: group.Sites[from:to]}
	if to < len(group.Sites) {
		named.MoreSites = p.cursor(jobCursor{p.at.finished, p.at.hidden, index, to})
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
	return whole
}

// cutTo returns a page of one group, each part of which is cut to about share bytes.
func (p *jobPage) cutTo(whole groupJSON, share int) jobJSON {
	const labelBytes = 64
	group := p.naming(p.at.group, 0, min(len(whole.Sites), share/labelBytes))
	group.Result, group.Message = whole.Result, rawjson.Prefix(whole.Message, share)
	group.Cut = len(whole.Result) > share || len(whole.Message) > share
	if len(whole.Result) > share {
		if p.groupBy != "" { // a value is not a tool result, so it is cut as the text of one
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
	n := p.Counts
	page := jobJSON{
		State: p.job.State(time.Now()), Total: p.job.Total, Finished: p.at.finished, Groups: groups,
		Counts: tagCounts{n[events.Done], n[events.ToolError], n[events.NotPermitted], n[events.Refused], n[events.Failed]},
	}
	if next := p.at.group + len(groups); p.at.site == wholeGroups && next < len(p.Groups) {
		page.NextCursor = p.cursor(jobCursor{p.at.finished, p.at.hidden, next, wholeGroups})
	}
	switch {
	case p.job.End == nil:
		page.Note = "Not every site has answered. Call again with waitSeconds and no cursor."
	case p.job.End.Reason != "":
		page.Note = "The job ended early: " + p.job.End.Reason + "."
	case page.Finished < page.Total:
		page.Note = "The job ended before every site had answered."
	case page.NextCursor != "" && p.groupBy == "":
		page.Note = "If the answers differ only in a timestamp or the like, try groupBy."
	}
	return page
}
