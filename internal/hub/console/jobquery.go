package console

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/query"
	"sitehub/internal/rawjson"
)

// jobRequest reads the controls of a job's page, where the pointers to ignore share one field.
func jobRequest(v visit) (query.Request, error) {
	parameters := v.URL.Query()
	parameters["ignore"] = strings.Split(parameters.Get("ignore"), ",")
	for i, pointer := range parameters["ignore"] {
		parameters["ignore"][i] = strings.TrimSpace(pointer)
	}
	return admin.QueryOf(parameters)
}

// computedView is what a job's page shows of rows and statistics.
type computedView struct {
	Rows      list[rowView]
	Sets      []statsView // the whole first
	MoreSets  int
	Histogram *histogram
}

type rowView struct {
	Place   int
	Site    string
	Outcome events.Outcome
	Text    string
}

type statsView struct {
	Name    string
	Count   int
	Figures []string // none if the query has no value
}

const (
	maxShownSets  = 200
	maxShownValue = 300
	aboutBins     = 20
)

func computed(v visit, result *query.Result) (view computedView) {
	rows := result.Rows
	if limit := result.Request.Limit; limit > 0 {
		rows = rows[:min(limit, len(rows))]
	}
	mentions := v.search()
	var found []rowView
	for i, row := range rows {
		if mentions(row.Site) {
			found = append(found, rowView{Place: i + 1, Site: row.Site, Outcome: cmp.Or(row.Outcome, events.Done)})
		}
	}
	view.Rows = paged(v, found)
	for i, shown := range view.Rows.Rows {
		row := rows[shown.Place-1]
		view.Rows.Rows[i].Text = shortened(cmp.Or(row.Message, query.Plain(row.Value)))
	}

	if result.Stats == nil {
		return view
	}
	view.Sets = []statsView{viewStats("All", *result.Stats)}
	for _, set := range result.Sets[:min(len(result.Sets), maxShownSets)] {
		name := query.Plain(set.Key)
		if rawjson.IsAbsent(set.Key) {
			name = "(none)"
		}
		view.Sets = append(view.Sets, viewStats(name, set.Stats))
	}
	view.MoreSets = max(len(result.Sets)-maxShownSets, 0)
	view.Histogram = histogramOf(result.Histogram(aboutBins))
	return view
}

func shortened(text string) string {
	if len(text) <= maxShownValue {
		return text
	}
	return rawjson.Prefix(text, maxShownValue) + "…"
}

func viewStats(name string, stats query.Stats) statsView {
	view := statsView{Name: name, Count: stats.Count}
	if stats.Sum != nil {
		for _, figure := range []rawjson.Value{stats.Sum, stats.Min, stats.Max, brief(stats.Mean), stats.P50, stats.P95} {
			view.Figures = append(view.Figures, string(figure))
		}
	}
	return view
}

// brief keeps the first three decimals of a number that is 1 or more. The CSV has them all.
func brief(number rawjson.Value) rawjson.Value {
	whole, decimals, _ := strings.Cut(string(number), ".")
	if len(decimals) <= 3 || strings.TrimPrefix(whole, "-") == "0" {
		return number
	}
	return rawjson.Value(whole + "." + decimals[:3] + "…")
}

type histogram struct {
	Top             int64
	From, To, Width string
	Bars            []histogramBar
}

type histogramBar struct {
	From, To     string
	Count        int
	X, Y, Height string
}

func histogramOf(bins []query.Bin) *histogram {
	if len(bins) == 0 {
		return nil
	}
	across := float64(len(bins))
	h := &histogram{From: string(bins[0].From), To: string(bins[len(bins)-1].To), Width: percent(0.92, across)}
	for _, bin := range bins {
		h.Top = max(h.Top, roundUp(int64(bin.Count)))
	}
	top := float64(h.Top)
	for i, bin := range bins {
		if bin.Count == 0 {
			continue
		}
		height := max(float64(bin.Count), top/50) // so that one odd site among thousands shows
		h.Bars = append(h.Bars, histogramBar{
			From: string(bin.From), To: string(bin.To), Count: bin.Count,
			X: percent(float64(i)+0.04, across), Y: percent(top-height, top), Height: percent(height, top),
		})
	}
	return h
}

// changesText lays out a group's difference from the largest, as diff does.
func changesText(changes []query.Change) string {
	var text strings.Builder
	for _, change := range changes {
		if change.Path != "" {
			text.WriteString(string(change.Path) + "\n")
		}
		if change.From != nil {
			text.WriteString("- " + string(change.From) + "\n")
		}
		if change.To != nil {
			text.WriteString("+ " + string(change.To) + "\n")
		}
		text.WriteString(change.Lines)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (c *Console) downloadAnswers(w http.ResponseWriter, v visit) {
	table, request, err := c.answersTable(v)
	if err != nil {
		c.fail(w, v, err)
		return
	}
	c.download(w, v, ".csv", "text/csv; charset=utf-8", func(out io.Writer) error { return table.WriteCSV(out, request) })
}

func (c *Console) answersTable(v visit) (query.Table, query.Request, error) {
	request, err := jobRequest(v)
	if err != nil {
		return query.Table{}, request, err
	}
	request = request.AsTable()
	detail, err := c.readJob(v, request)
	if err == nil && detail.Result == nil {
		err = problem(http.StatusNotFound, "the job's answers are no longer kept")
	}
	return query.Table{Rows: detail.Rows, Stats: detail.Stats, Sets: detail.By}, request, err
}
