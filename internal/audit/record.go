package audit

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/rawjson"
	"sitehub/internal/summary"
)

// A Record is an event as people are shown it: without a credential's body.
type Record struct {
	events.Event
	About
}

// About is the members by which events are found. Any of them may be missing.
type About struct {
	By     events.Cause `json:"by"`
	Site   events.Ref   `json:"site"`
	Person events.Ref   `json:"person"`
	Tool   string       `json:"tool"`
	Call   string       `json:"call"`
	Parent string       `json:"parent"`
}

// NewRecord reads what an event is about.
func NewRecord(event events.Event) Record {
	if withheld(&event) {
		event.Salt, event.Body = nil, nil
	}
	about, _ := rawjson.Decode[About](event.Body) // a body that is withheld or damaged is about nothing
	return Record{event, about}
}

// Summary says what happened, in a line.
func (r *Record) Summary() string {
	if r.Body == nil {
		return "(withheld)"
	}
	body, err := r.Decode()
	if err != nil {
		return err.Error()
	}
	return summary.Of(body)
}

// Who names the person that an event is about, or else whoever caused it.
func (r *Record) Who() string {
	if r.By.Kind == "person" {
		return r.By.Name
	}
	return cmp.Or(r.Person.Name, r.By.Kind)
}

// Filter selects events. Each member that is set must match, ignoring case.
type Filter struct {
	Stream       string // a stream's name, or its category
	Type         string
	Site, Person string // a name or an id
	Tool         string
	Call         string // a call's id, which also selects its parts
	Since, Until time.Time
}

// Query returns what a store can select by itself.
func (f *Filter) Query() events.Query {
	if f.Stream == "" {
		return events.Query{}
	}
	return events.Query{Categories: []string{events.Category(strings.ToLower(f.Stream))}}
}

func oneOf(wanted string, values ...string) bool {
	for _, value := range values {
		if strings.EqualFold(strings.TrimSpace(wanted), value) {
			return true
		}
	}
	return wanted == ""
}

// Select returns the record of an event that matches.
func (f *Filter) Select(event events.Event) (Record, bool) {
	if !oneOf(f.Stream, event.Stream, events.Category(event.Stream)) || !oneOf(f.Type, event.Type) ||
		event.Time.Before(f.Since) || !f.Until.IsZero() && event.Time.After(f.Until) ||
		f.Call != "" && !strings.Contains(string(event.Body), f.Call) {
		return Record{}, false
	}
	r := NewRecord(event)
	causedIt := r.By.Kind == "person" && oneOf(f.Person, r.By.ID, r.By.Name)
	return r, oneOf(f.Site, r.Site.ID, r.Site.Name) && oneOf(f.Tool, r.Tool) && oneOf(f.Call, r.Call, r.Parent) &&
		(causedIt || oneOf(f.Person, r.Person.ID, r.Person.Name))
}

// A Printer writes records one by one, so memory stays flat.
type Printer func(Record) error

const timeLayout = "2006-01-02T15:04:05.000Z"

// NewPrinter writes the heading of a format (table, jsonl or csv) and returns its Printer.
func NewPrinter(format string, out io.Writer) (Printer, error) {
	switch format {
	case "jsonl":
		return func(r Record) error {
			line := struct {
				events.Header
				Body rawjson.Value `json:"body,omitzero"`
			}{r.Header, r.Body}
			if r.By.Kind == "" {
				line.Body = nil // withheld or damaged
			}
			_, err := fmt.Fprintln(out, cli.Safe(string(rawjson.Encode(line))))
			return err
		}, nil
	case "csv":
		table := csv.NewWriter(out)
		write := func(cells ...string) error { return table.WriteAll([][]string{cells}) }
		return func(r Record) error {
			return write(r.Time.Format(time.RFC3339Nano), cell(r.Stream), strconv.FormatInt(r.Revision, 10), cell(r.Type),
				cell(r.Who()), cell(r.Site.Name), cell(r.Tool), cell(r.Call), cell(r.Summary()), cell(string(r.Body)))
		}, write("time", "stream", "revision", "type", "who", "site", "tool", "call", "summary", "body")
	}
	const row = "%-24s  %-17s  %-10s  %-14s  %-20s  %s\n"
	_, err := fmt.Fprintf(out, row, "TIME", "TYPE", "WHO", "SITE", "TOOL", "WHAT")
	return func(r Record) error {
		column := func(text string) string { return cli.Safe(cmp.Or(text, "-")) }
		what := r.Summary()
		if r.Call != "" {
			what += " [" + r.Call + "]"
		}
		_, err := fmt.Fprintf(out, row, r.Time.Format(timeLayout), column(r.Type), column(r.Who()), column(r.Site.Name), column(r.Tool), column(what))
		return err
	}, err
}

// cell keeps a spreadsheet from running text as a formula.
func cell(text string) string {
	if text = cli.Safe(text); strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
