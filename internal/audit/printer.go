package audit

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sitehub/internal/cli"
)

// A Printer writes records one by one, so memory stays flat.
type Printer func(Record) error

const (
	timeLayout = "2006-01-02T15:04:05.000Z"
	timeUnit   = time.Microsecond // of an event's time
)

// NewPrinter writes the heading of a format (table, jsonl or csv) and returns its Printer.
func NewPrinter(format string, out io.Writer) (Printer, error) {
	switch format {
	case "jsonl":
		return func(r Record) error { return printJSON(out, r) }, nil
	case "csv":
		table := csv.NewWriter(out)
		write := func(cells ...string) error { return table.WriteAll([][]string{cells}) }
		return func(r Record) error {
			return write(r.Time.Format(time.RFC3339Nano), cell(r.Stream), strconv.FormatInt(r.Revision, 10), cell(r.Type),
				cell(r.Who()), cell(r.Site.Name), cell(r.Tool), cell(r.Call), cell(r.Summary()), cell(string(r.Body)), cell(string(r.Class())))
		}, write("time", "stream", "revision", "type", "who", "site", "tool", "call", "summary", "body", "class")
	}
	const row = "%-24s  %-18s  %-10s  %-14s  %-20s  %s\n"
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

func printJSON(out io.Writer, r Record) error {
	line, err := withBody(r.Header, r.Body)
	if err != nil || r.Body != nil && !fitsOnLine(r.Body) {
		return fmt.Errorf("stream %s, revision %d, is damaged; run `replay verify`", r.Stream, r.Revision)
	}
	_, err = fmt.Fprintln(out, cli.Safe(string(line)))
	return err
}

// numeral is text such as the label 0042 or 3-4, which would become a number or a date.
var numeral = regexp.MustCompile(`^\d[-\d.,:/eE ]*$`)

// cell puts an apostrophe before text that a spreadsheet would not take as text.
func cell(text string) string {
	if numeral.MatchString(text) {
		return "'" + text
	}
	// Where a semicolon is the list separator, a spreadsheet starts a new cell at one.
	parts := strings.Split(cli.Safe(text), ";")
	for i, part := range parts {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
		if strings.ContainsRune("=+-@＝＋－＠", first) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
