package audit

import (
	"cmp"
	"fmt"
	"io"
	"time"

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
		return newCSVPrinter(out)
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
