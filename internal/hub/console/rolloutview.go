package console

import (
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// rolloutView is the account of a rollout, which its own page and the audit view share.
type rolloutView struct {
	admin.RolloutDetail
	Question        *projections.RolloutQuestion
	Limits, Consent []summary.Fact
	TakingPart      int
	Map             statusMap
	Legend          []legendEntry
	Troubles        list[trouble]
	Sites           list[rolloutSite]
	LinksCalls      bool // the visitor may open each call in the audit view
}

type legendEntry struct {
	verdict
	Sites int
}

// A trouble is the sites that failed, or were left out, in one way.
type trouble struct {
	verdict
	Reason string
	Answer string // of the tool or the check, for the rollout's own person
	Count  int
	Labels siteLabels
}

type rolloutSite struct {
	*projections.RolloutSite
	Verdict verdict
	Why     string
}

// The verdicts that a rollout's map shows, in the order of its legend.
var (
	siteDone     = verdict{"done", "good"}
	siteUnderWay = verdict{"under way", "busy"}
	siteFailed   = verdict{"failed", "bad"}
	siteUnknown  = verdict{"unknown", "warn"}
	siteQueued   = verdict{"not yet called", "off"}
	siteNotRun   = verdict{"did not run", "off"}
	siteSkipped  = verdict{"skipped", "new"}

	siteVerdicts = []verdict{siteDone, siteUnderWay, siteFailed, siteUnknown, siteQueued, siteNotRun, siteSkipped}
)

func verdictOf(result events.RolloutResult, underWay bool) verdict {
	switch {
	case underWay:
		return siteUnderWay
	case result.Fate == events.FateUnknown:
		return siteUnknown
	case result.Failed():
		return siteFailed
	case result.Fate == events.FateRan:
		return siteDone
	case result.Fate == events.FateSkipped:
		return siteSkipped
	case result.Fate == events.FateDidNotRun:
		return siteNotRun
	}
	return siteQueued
}

// inFull is verdictOf in the words of the log.
func inFull(result events.RolloutResult, underWay bool) verdict {
	full := verdictOf(result, underWay)
	if !underWay && result.Fate != events.FatePending {
		full.Words = summary.Fate(result.Fate, result.Outcome, result.Check)
	}
	return full
}

// viewRollout shows what is in answered beside the failures.
func viewRollout(v visit, r *projections.Rollout, answered []projections.Group) rolloutView {
	view := rolloutView{
		RolloutDetail: admin.DetailOfRollout(r), Question: r.Question, Limits: summary.Limits(r.Plan), Consent: summary.Consent(r),
		LinksCalls: v.May(auditors...),
	}
	mentions := v.search()
	cells := make([]cell, len(r.Sites))
	counts := map[verdict]int{}
	var found []*projections.RolloutSite
	for i, site := range r.Sites {
		cells[i] = cell{site.Label, verdictOf(site.RolloutResult, site.UnderWay)}
		counts[cells[i].verdict]++
		if site.Skip == "" {
			view.TakingPart++
		}
		if mentions(site.Label, cells[i].Words) {
			found = append(found, site)
		}
	}
	view.Map = mapOf(cells, func(label string) string { return frame{address: v.URL}.With("q", label) + "#sites" })
	for _, shown := range siteVerdicts {
		if counts[shown] > 0 {
			view.Legend = append(view.Legend, legendEntry{shown, counts[shown]})
		}
	}
	view.Troubles = troublesOf(v, view.Groups, answered)

	page := paged(v, found)
	view.Sites.Pager = page.Pager
	for _, site := range page.Rows {
		why := strings.ReplaceAll(site.Reason, projections.AnySite, "'"+site.Label+"'")
		view.Sites.Rows = append(view.Sites.Rows, rolloutSite{site, inFull(site.RolloutResult, site.UnderWay), why})
	}
	return view
}

// troublesOf returns the largest groups of failures, and then of sites that were left out.
func troublesOf(v visit, groups []projections.FateGroup, answered []projections.Group) (troubles list[trouble]) {
	var failed, leftOut []answeredGroup
	for _, group := range groups {
		switch {
		case group.Failed:
			failed = append(failed, splitByAnswer(group, answered)...)
		case group.Fate == events.FateSkipped || group.Fate == events.FateDidNotRun:
			leftOut = append(leftOut, answeredGroup{FateGroup: group})
		}
	}
	const most = 20
	all := slices.Concat(failed, leftOut)
	troubles.Pager = pager{Last: min(len(all), most), Total: len(all)}
	for _, group := range all[:troubles.Pager.Last] {
		troubles.Rows = append(troubles.Rows, trouble{
			verdict: inFull(events.RolloutResult{Fate: group.Fate, Outcome: group.Outcome, Check: group.Check}, false),
			Reason:  messageOf(admin.GroupView{Message: group.Reason, Sites: group.Sites, Count: len(group.Sites)}),
			Answer:  shownAnswer(group.answer),
			Count:   len(group.Sites),
			Labels:  firstLabels(v, group.Sites),
		})
	}
	return troubles
}

type answeredGroup struct {
	projections.FateGroup
	answer rawjson.Value // nil if it is not known
}

// splitByAnswer divides sites that failed in one way by what they answered. The sites with no answer come last.
func splitByAnswer(group projections.FateGroup, answered []projections.Group) (parts []answeredGroup) {
	unanswered := map[string]bool{}
	for _, label := range group.Sites {
		unanswered[label] = true
	}
	part := func(labels []string, answer rawjson.Value) {
		if len(labels) > 0 {
			group.Sites = labels
			parts = append(parts, answeredGroup{group, answer})
		}
	}
	all := group.Sites
	for _, alike := range answered {
		labels := slices.DeleteFunc(slices.Clone(alike.Sites), func(label string) bool { return !unanswered[label] })
		for _, label := range labels {
			delete(unanswered, label)
		}
		part(labels, alike.Result)
	}
	part(slices.DeleteFunc(slices.Clone(all), func(label string) bool { return !unanswered[label] }), nil)
	return parts
}

func shownAnswer(result rawjson.Value) string {
	if result == nil {
		return ""
	}
	return cutToShow(gist(result))
}
