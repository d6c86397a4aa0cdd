package query

import (
	"context"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/choose"
	"sitehub/projections"
)

// A Result is what a query came to, whole. Readers share it, so nothing in it may be changed.
type Result struct {
	Request  Request
	Finished int
	Counts   map[events.Outcome]int // of every finished site, whatever the filter
	Hidden   int                    // how many of them are not held
	Matched  int                    // how many passed the filter, and have every value that was asked for
	Skipped  choose.Skipped

	Groups []projections.Group // largest first
	Rows   []Row
	Stats  *Stats
	Sets   []Set // one for each value of by, largest first
	// Unused are the pointers of ignore that lead nowhere in any answer.
	Unused []string

	sorted []number // the values of Stats
}

// A match is a site that passed the filter.
type match struct {
	*finding
	site int
}

// Run answers the query from a record. It can take seconds, so hold no lock.
func (q *Query) Run(ctx context.Context, record projections.JobRecord, view View) (*Result, *projections.Refusal) {
	if view.NoResults {
		record.Answers = withoutResults(record.Answers)
	}
	result := &Result{Request: q.Request, Finished: len(record.Visits)}
	result.count(&record, view.Held)
	if !q.Computes() {
		result.Groups = record.Groups(view.Held, q.GroupBy)
		result.Matched = result.Finished - result.Hidden
		return result, nil
	}

	e := &evaluation{Query: q, worked: map[*expression]bool{}}
	findings, refusal := e.evaluate(ctx, &record, view)
	if refusal != nil {
		return nil, refusal
	}
	if q.Order != "" {
		e.keepToOneKind(findings)
	}
	if !view.Running { // the sites still to come may have what the first lack
		if refusal := e.refuseIfUseless(&record, findings); refusal != nil {
			return nil, refusal
		}
	}
	var matches []match
	for site, found := range findings {
		if found != nil && found.passes {
			matches = append(matches, match{found, site})
		}
	}
	counted := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return m.failure != nil })
	result.Matched = len(counted)
	result.Skipped = skipped(&record, findings, result.Hidden)

	if q.GivesStats() {
		result.sum(counted)
	}
	if q.GivesRows() {
		result.Rows = q.rows(&record, matches)
	}
	if q.GivesGroups() {
		result.group(record, view.Held, matches)
	}
	return result, nil
}

func withoutResults(answers []projections.JobAnswer) []projections.JobAnswer {
	answers = slices.Clone(answers)
	for i := range answers {
		answers[i].Result = nil
		answers[i].Detail = ""
	}
	return answers
}

func (r *Result) count(record *projections.JobRecord, held []bool) {
	r.Counts = map[events.Outcome]int{}
	for _, given := range record.Visits {
		if held[given.Site] {
			r.Counts[record.Answers[given.Answer].Outcome]++
		} else {
			r.Counts[events.NotPermitted]++
			r.Hidden++
		}
	}
}

// Bytes is about how much memory a Result adds to its record's.
func (r *Result) Bytes() int64 {
	const siteBytes, entryBytes = 64, 160
	bytes := r.Finished*siteBytes + (len(r.Groups)+len(r.Rows)+len(r.Sets))*entryBytes
	for _, group := range r.Groups {
		bytes += len(group.Message) + len(group.Detail)
		if r.Request.ShowsValues() { // otherwise the result is the record's own
			bytes += len(group.Result)
		}
	}
	for _, row := range r.Rows {
		bytes += len(row.Value) + len(row.Message)
	}
	return int64(bytes)
}
