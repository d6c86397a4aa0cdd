package console

import (
	"cmp"
	"slices"
	"time"

	"sitehub/projections"
)

type dashboardView struct {
	list[siteRow]
	Registered int
	Counts     []statusTotal
	Map        statusMap
	Chart      chart
	Tags       []string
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
	var all []siteRow
	c.ledger.View(func(s *projections.State) {
		roles, now := s.Roles(), time.Now()
		all, view.Tags = make([]siteRow, 0, s.SiteCount()), s.Tags()
		for site := range s.Sites("") {
			status, why := statusOf(site, roles, now)
			all = append(all, siteRow{site.Name, site.DisplayName, slices.Clone(site.Tags), status, why, totals[site.ID]})
		}
	})
	view.Registered, view.Map = len(all), mapOf(all)
	for status := range statusCount {
		view.Counts = append(view.Counts, statusTotal{Status: status})
	}

	var chosen []*siteRow
	mentions, tag, status := v.search(), v.field("tag"), v.field("status")
	for i := range all {
		row := &all[i]
		view.Counts[row.Status].Sites++
		if (status == "" || status == row.Status.Key()) && (tag == "" || slices.Contains(row.Tags, tag)) && mentions(row.Label, row.Name) {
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
