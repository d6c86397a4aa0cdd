package endpoint

import (
	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// A tagAnswer is what a tag call came to, on its way to being a tool result.
type tagAnswer struct {
	plan    projections.TagPlan
	results []actors.SiteResult // of the first of the plan's sites
	cursor  func(label string) string
}

type tagJSON struct {
	Tag            string     `json:"tag"`
	Counts         tagCounts  `json:"counts"`
	NotReached     int        `json:"notReached"`
	Note           string     `json:"note,omitzero"`
	NextSiteCursor string     `json:"nextSiteCursor,omitzero"`
	Sites          []siteJSON `json:"sites"` // last, so that a client which truncates keeps the rest
}

// tagCounts always has every outcome, so that no gap reads as an all-clear.
type tagCounts struct {
	Done         int `json:"done"`
	Error        int `json:"error"`
	NotPermitted int `json:"not permitted"`
	Refused      int `json:"refused"`
	Failed       int `json:"failed"`
}

type siteJSON struct {
	Site        string         `json:"site"`
	DisplayName string         `json:"displayName"`
	Outcome     events.Outcome `json:"outcome"`
	Result      rawjson.Value  `json:"result,omitzero"`
	Message     string         `json:"message,omitzero"`
}

func (a *tagAnswer) counts() map[events.Outcome]int {
	counts := map[events.Outcome]int{}
	for _, r := range a.results {
		counts[r.Outcome]++
	}
	return counts
}

// failedSites are logged with the tag call, because a worker that crashed has logged nothing.
func (a *tagAnswer) failedSites() (labels []string) {
	for _, r := range a.results {
		if r.Outcome == events.Failed && len(labels) < 5000 {
			labels = append(labels, r.Label)
		}
	}
	return labels
}

func (a *tagAnswer) json() tagJSON {
	n := a.counts()
	answer := tagJSON{
		Tag: a.plan.Tag, NotReached: len(a.plan.Sites) - len(a.results), Note: a.plan.Note,
		Counts: tagCounts{n[events.Done], n[events.ToolError], n[events.NotPermitted], n[events.Refused], n[events.Failed]},
	}
	if answer.NotReached > 0 {
		answer.NextSiteCursor = a.cursor(a.plan.Sites[len(a.results)].Label)
		answer.Note = "Not every site was reached. Call again with the same arguments and siteCursor set to nextSiteCursor."
	}
	for _, r := range a.results {
		site := siteJSON{Site: r.Label, DisplayName: r.DisplayName, Outcome: r.Outcome, Result: r.Answer}
		if r.Refusal != nil {
			site.Message = r.Refusal.Text(r.CallID)
		}
		answer.Sites = append(answer.Sites, site)
	}
	return answer
}

// result is the whole answer, unless its first four sites alone pass the Read Cap.
func (a *tagAnswer) result() rawjson.Value {
	whole := mcpwire.Structured(a.json()).JSON()
	first := 0
	for i := range a.results[:min(len(a.results), actors.TagWorkers)] {
		first += a.results[i].Size()
	}
	if first <= a.plan.Settings.ReadCapBytes {
		return whole
	}
	return a.cut(len(whole))
}
