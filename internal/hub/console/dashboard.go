package console

import (
	"cmp"
	"slices"
	"time"

	"sitehub/internal/hub/choose"
	"sitehub/projections"
)

type dashboardView struct {
	list[siteRow]
	Registered int
	Counts     []statusTotal
	Map        statusMap
	Chart      chart
	Tags       []string
	Roles      []string
	Connectors []connectorCount
	Where      string // the search, if it is an expression
	// Tag is the filter's, spelled as the hub has it. NoSuchTag is one that the hub lacks.
	Tag, NoSuchTag string
	Columns        []attributeColumn
	// Mistake is what is wrong with the search's expression, and Skipped the sites at which it has no value.
	Mistake string
	Skipped choose.Skipped
}

type statusTotal struct {
	Status status
	Sites  int
}

type siteRow struct {
	Label, Name string
	Tags        []string
	Status      status
	Why         string
	tally
	Attributes map[string]string
}

// sortings are the figures that the sites can be sorted by, largest first.
var sortings = map[string]func(tally) int64{
	"calls":  func(t tally) int64 { return t.Calls },
	"errors": func(t tally) int64 { return t.Errors },
	"flaps":  func(t tally) int64 { return t.Flaps },
	"bytes":  func(t tally) int64 { return t.Bytes },
}

func (c *Console) dashboard(v visit) (view dashboardView, _ error) {
	var totals map[string]tally
	view.Chart, totals = c.activity.ofHub()
	text, where := searchOf(v)
	choice, refusal := choose.Sites(v.Context(), c.ledger, where, choose.Everywhere)
	if refusal != nil {
		view.Mistake = refusal.Message
	}
	view.Skipped = choice.Skipped
	view.Where = where

	var selected []siteRow
	c.ledger.View(func(s *projections.State) {
		view.Registered = s.SiteCount()
		view.Tags = s.Tags()
		view.Columns = attributeColumns(v, s.AttributeKeys(projections.WholeHub))
		view.Roles = roleNames(s)
		var exists bool
		view.Tag, exists = s.Tag(cmp.Or(v.field("tag"), projections.AllSites))
		if !exists {
			view.NoSuchTag = v.field("tag")
			return
		}
		view.Connectors = connectorCounts(s.ConnectorVersions(projections.Selector{Scope: projections.WholeHub, Tag: view.Tag}))
		selected = make([]siteRow, 0, view.Registered)
		survey := s.Survey(time.Now())
		for site := range s.Select(projections.Selector{Scope: projections.WholeHub, Tag: view.Tag, Text: text, Labels: choice.Labels}) {
			status, why := statusOf(survey.Standing(site), site)
			selected = append(selected, siteRow{site.Name, site.DisplayName, slices.Clone(site.Tags), status, why, totals[site.ID], site.Attributes})
		}
	})
	view.Map = mapOfSites(selected)
	for status := range statusCount {
		view.Counts = append(view.Counts, statusTotal{Status: status})
	}

	// The counts are the way to choose a status, so they follow every filter but that one.
	var chosen []*siteRow
	wanted := v.field("status")
	for i := range selected {
		row := &selected[i]
		view.Counts[row.Status].Sites++
		if wanted == "" || wanted == row.Status.Key() {
			chosen = append(chosen, row)
		}
	}
	if figure := sortings[v.field("sort")]; figure != nil {
		slices.SortStableFunc(chosen, func(a, b *siteRow) int { return cmp.Compare(figure(b.tally), figure(a.tally)) })
	}
	page := paged(v, chosen)
	view.Pager = page.Pager
	for _, row := range page.Rows {
		view.Rows = append(view.Rows, *row)
	}
	return view, nil
}
