package query

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/rawjson"
)

// allRows is a Limit that no job reaches.
const allRows = 1 << 20

// AsTable returns the request whose answer a spreadsheet can hold: rows in
// place of groups, and all of them unless it has a limit. Statistics stay as they are.
func (r Request) AsTable() Request {
	if r.GivesRows() || r.GivesGroups() {
		r.Limit = cmp.Or(r.Limit, allRows)
		r.Ignore = nil
		r.Diff = false
	}
	return r
}

// A Table is the answer to a request from AsTable.
type Table struct {
	Rows  []Row  `json:"rows"`
	Stats *Stats `json:"stats"`
	Sets  []Set  `json:"by"`
}

// WriteCSV writes the rows if the request gives any, and otherwise the statistics.
func (t Table) WriteCSV(out io.Writer, request Request) error {
	var lines [][]string
	statsHeadings := []string{"count", "sum", "min", "max", "mean", "p50", "p95"}
	switch {
	case request.GivesRows():
		lines = append(lines, []string{"site", "outcome", "value", "message"})
		for _, row := range t.Rows[:min(len(t.Rows), request.Limit)] {
			lines = append(lines, []string{cli.Cell(row.Site), string(cmp.Or(row.Outcome, events.Done)), cell(row.Value), cli.Cell(row.Message)})
		}
	case request.By != "":
		lines = append(lines, append([]string{"by"}, statsHeadings...))
		for _, set := range t.Sets {
			lines = append(lines, append([]string{cell(set.Key)}, set.cells()...))
		}
	case t.Stats != nil:
		lines = append(lines, statsHeadings, t.Stats.cells())
	}
	return csv.NewWriter(out).WriteAll(lines)
}

func (s Stats) cells() []string {
	return []string{strconv.Itoa(s.Count), cell(s.Sum), cell(s.Min), cell(s.Max), cell(s.Mean), cell(s.P50), cell(s.P95)}
}

// cell leaves a number a number, and keeps all else text.
func cell(value rawjson.Value) string {
	switch {
	case rawjson.IsAbsent(value):
		return ""
	case value.Kind() == '0':
		return string(value)
	}
	return cli.Cell(Plain(value))
}
