package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A Row is one site's value. Without an expression for it, that is the site's data, or else its text.
type Row struct {
	Site    string         `json:"site"`
	Outcome events.Outcome `json:"outcome,omitzero"` // unless it is done
	Value   rawjson.Value  `json:"value,omitzero"`
	Message string         `json:"message,omitzero"` // of a refusal, if the query has no value
	Cut     bool           `json:"cut,omitzero"`     // by a front, to fit
}

// rows are in the query's order, and sites with equal values in label order.
func (q *Query) rows(record *projections.JobRecord, matches []match) []Row {
	if q.Order != "" {
		slices.SortStableFunc(matches, func(a, b match) int {
			order, _ := a.rank.Compare(b.rank) // they are of one kind
			if q.Order == Descending {
				return -order
			}
			return order
		})
	}
	rows := make([]Row, len(matches))
	unwrapped := map[*projections.JobAnswer]rawjson.Value{}
	for i, m := range matches {
		row := Row{Site: record.Sites[m.site].Label, Value: m.value}
		if m.answer.Outcome != events.Done {
			row.Outcome = m.answer.Outcome
		}
		if q.value == nil {
			if _, known := unwrapped[m.answer]; !known {
				unwrapped[m.answer] = q.pick(*m.answer)
			}
			row.Value = unwrapped[m.answer]
			row.Message = strings.ReplaceAll(m.answer.Text(), projections.AnySite, "'"+row.Site+"'")
		}
		rows[i] = row
	}
	return rows
}

var errTextOrder = errors.New(`text is ordered letter by letter, so "10" comes before "9"; convert it with double() or version()`)

// keepToOneKind fails the values that cannot be ranked among the rest: those
// not of the commonest kind, and all of them if they are numbers written as text.
func (e *evaluation) keepToOneKind(findings []*finding) {
	ranked := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return f == nil || !f.passes })
	sitesOf := map[string]int{}
	usual := ""
	allNumerals := true
	for _, found := range ranked {
		kind := found.rank.Kind()
		sitesOf[kind]++
		if sitesOf[kind] > sitesOf[usual] {
			usual = kind
		}
		allNumerals = allNumerals && found.rank.IsNumeral()
	}
	if allNumerals {
		delete(e.worked, e.value)
	}
	for _, found := range ranked {
		switch {
		case !found.passes: // it is shared with an earlier site
		case allNumerals:
			*found = finding{answer: found.answer, failed: e.value, failure: errTextOrder}
		case found.rank.Kind() != usual:
			odd := fmt.Errorf("it gives %s, and %s at most sites", found.rank.Kind(), usual)
			*found = finding{answer: found.answer, failed: e.value, failure: odd}
		}
	}
}
