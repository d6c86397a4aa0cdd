package query

import (
	"reflect"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/expr"
	"sitehub/projections"
)

// A Reader is who asks about a job.
type Reader struct {
	PersonID string
	// Oversees is for an operator or auditor, who sees every site and its outcome, and no result.
	Oversees bool
}

// A View is all that a query knows beyond a job's record. Its slices are by the index of a site there.
type View struct {
	Held      []bool      // the reader may know of the site now
	Sites     []expr.Site // nil if no expression uses site
	NoResults bool
	Running   bool // more answers may come
}

// See copies what a reader may know of a job's sites now. The state must be held still meanwhile.
func (q *Query) See(
	state *projections.State, reader Reader, record *projections.JobRecord, now time.Time,
) (View, *projections.Refusal) {
	view := View{NoResults: reader.Oversees}
	scope := state.ScopeOf(reader.PersonID)
	switch {
	case reader.Oversees && q.ReadsResults():
		return View{}, projections.Refuse(events.PermissionDenied,
			"Only the job's own person may read its results, through /mcp or the console; here an expression may use outcome and site.")
	case reader.Oversees:
		scope = projections.WholeHub
		view.Held = slices.Repeat([]bool{true}, len(record.Sites))
	default:
		view.Held = state.Held(reader.PersonID, record)
	}
	if refusal := q.Check(state, scope); refusal != nil {
		return View{}, refusal
	}
	if q.uses("site") {
		view.Sites = q.seeSites(state, scope, record, now)
	}
	return view, nil
}

func (q *Query) seeSites(state *projections.State, scope projections.Scope, record *projections.JobRecord, now time.Time) []expr.Site {
	sites := make([]expr.Site, len(record.Sites))
	indexes := make(map[string]int, len(record.Sites))
	var labels []string
	for index, site := range record.Sites {
		sites[index].Label = site.Label // all that is left of one that has been removed
		if current := state.SiteByID(site.ID); current != nil {
			indexes[current.Name] = index
			labels = append(labels, current.Name)
		}
	}
	var programs []*expr.Program
	for _, e := range q.expressions() {
		programs = append(programs, e.Program)
	}
	usesClock := q.uses("site.offlineSeconds")
	for _, seen := range state.ExprSites(projections.Selector{Scope: scope, Labels: projections.Only(labels...)}, now, programs...) {
		if !usesClock {
			seen.OfflineSeconds = 0 // or no View would equal the one of a second ago
		}
		sites[indexes[seen.Label]] = seen
	}
	return sites
}

// Equal reports whether a query has one Result in both views.
func (v View) Equal(other View) bool { return reflect.DeepEqual(v, other) }
