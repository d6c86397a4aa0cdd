package endpoint

import (
	"sort"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/mcpwire"
	"sitehub/internal/rawjson"
	"sitehub/internal/readcap"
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
	Sites          []siteJSON `json:"sites"`
	NextSiteCursor string     `json:"nextSiteCursor,omitzero"`
	Note           string     `json:"note,omitzero"`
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

// json builds the answer, passing each site's result through fit.
func (a *tagAnswer) json(fit func(rawjson.Value) rawjson.Value) tagJSON {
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
		site := siteJSON{Site: r.Label, DisplayName: r.DisplayName, Outcome: r.Outcome}
		if r.Refusal != nil {
			site.Message = r.Refusal.Text(r.CallID)
		} else if r.Answer != nil {
			site.Result = fit(r.Answer)
		}
		answer.Sites = append(answer.Sites, site)
	}
	return answer
}

// result is the whole answer, unless its first four sites alone pass the Read Cap.
func (a *tagAnswer) result() rawjson.Value {
	whole := mcpwire.Structured(a.json(func(result rawjson.Value) rawjson.Value { return result })).JSON()
	first := 0
	for i := range a.results[:min(len(a.results), actors.TagWorkers)] {
		first += a.results[i].Size()
	}
	if first <= a.plan.Settings.ReadCapBytes {
		return whole
	}
	return a.cut(len(whole))
}

// cut gives every site the same, largest possible share of the Read Cap, and
// keeps each outcome and the cursor. When those alone are too much it gives up
// the second copy in structuredContent, and then leaves the last sites to the next call.
func (a *tagAnswer) cut(fullBytes int) rawjson.Value {
	readCap := a.plan.Settings.ReadCapBytes
	tooLong := func(share int, structured bool) bool {
		return len(a.cutTo(share, structured, fullBytes)) > readCap-readcap.Envelope
	}
	structured := !tooLong(0, true)
	for !structured && len(a.results) > actors.TagWorkers && tooLong(0, false) {
		a.results = a.results[:max(actors.TagWorkers, len(a.results)*9/10)]
	}
	const step = 64 // bytes; finer is not worth building the answer again
	shares := sort.Search(readCap/step, func(n int) bool { return tooLong(n*step, structured) })
	return a.cutTo(max(0, shares-1)*step, structured, fullBytes)
}

func (a *tagAnswer) cutTo(share int, structured bool, fullBytes int) rawjson.Value {
	readCap := a.plan.Settings.ReadCapBytes
	result := mcpwire.Structured(a.json(func(result rawjson.Value) rawjson.Value {
		if len(result) > share {
			result = readcap.Fit(result, share, readCap)
		}
		if len(result) > share {
			return nil
		}
		return result
	}))
	note := readcap.Note(readCap, fullBytes) + " Every site's outcome is here, but results are cut or left out; run the tool at one site for more of its answer."
	if !structured {
		result.StructuredContent, note = nil, note+" Left out whole: structuredContent."
	}
	result.Content = append(result.Content, mcpwire.Text(note).Content...)
	result.Meta = rawjson.Object{{Name: readcap.MetaCut, Value: rawjson.Encode(true)}, {Name: readcap.MetaFullBytes, Value: rawjson.Encode(fullBytes)}}.JSON()
	return result.JSON()
}
