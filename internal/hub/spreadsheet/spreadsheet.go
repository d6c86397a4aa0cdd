// Package spreadsheet reads a list of sites from a CSV or .xlsx file, as
// people and their spreadsheet programs save them.
package spreadsheet

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sitehub/internal/hub/manage"
)

// Limits on a file.
const (
	MaxBytes = 16 << 20
	maxRows  = 60_000
	// maxColumns is generous, so that the limit on attributes is the one that people meet.
	maxColumns = 256
	// headerWithin is how many rows may come before the header, not counting empty ones.
	headerWithin = 50
	maxProblems  = 20
)

// A Layout says which columns are not attributes, by their headings.
type Layout struct {
	Sheet string // of a workbook; needed only if several have the columns
	Label string
	Name  string
	Tags  []string
}

// A List is what a file says.
type List struct {
	Columns []Column
	Sites   []manage.ImportedSite
}

// A table is the rows that are not empty.
type table []row

// A row has no empty cell at its end.
type row struct {
	number int // as a spreadsheet program shows it
	cells  []string
}

// add cleans a row's cells, and keeps it unless they are all empty.
func (t *table) add(number int, cells []string) error {
	for i, cell := range cells {
		cells[i] = clean(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	switch {
	case len(cells) == 0:
		return nil
	case len(cells) > maxColumns:
		return fmt.Errorf("row %d is past the limit of %d columns", number, maxColumns)
	case len(*t) == maxRows:
		return fmt.Errorf("the file is past the limit of %d rows; split it", maxRows)
	}
	*t = append(*t, row{number, slices.Clone(cells)})
	return nil
}

var layoutOnly = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ", "\t", " ", "\u200b", "", "\ufeff", "")

// clean puts a cell on one line, without what cannot be seen around it.
func clean(cell string) string { return strings.TrimSpace(layoutOnly.Replace(cell)) }

// Read returns a file's sites. Its error is for people, and has a line for each mistake.
func Read(file []byte, layout Layout) (List, error) {
	rows, err := tableOf(file, layout)
	if err != nil {
		return List{}, err
	}
	at := rows.header(layout)
	if at < 0 {
		return List{}, rows.noHeader(layout)
	}
	header, body := rows[at], rows[at+1:]
	if len(body) == 0 {
		return List{}, fmt.Errorf("row %d is the header, and no sites follow it", header.number)
	}
	columns, err := columnsOf(header, body, layout)
	if err != nil {
		return List{}, fmt.Errorf("row %d: %w", header.number, err)
	}
	sites, err := sitesOf(header, body, columns)
	if err != nil {
		return List{}, err
	}
	return List{Columns: slices.DeleteFunc(columns, func(c Column) bool { return c.Use == unused }), Sites: sites}, nil
}

func tableOf(file []byte, layout Layout) (table, error) {
	switch {
	case comparedAs(layout.Label) == "":
		return nil, errors.New("say which column has the labels")
	case bytes.HasPrefix(file, []byte("PK\x03\x04")):
		return readWorkbook(file, layout)
	case bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("the file is an .xls workbook, or has a password; save it as .xlsx without one, or as CSV")
	}
	return readCSV(file, layout)
}

func sitesOf(header row, body table, columns []Column) ([]manage.ImportedSite, error) {
	var sites []manage.ImportedSite
	var problems []error
	first := map[string]manage.ImportedSite{} // by label
	for _, r := range body {
		if slices.Equal(r.cells, header.cells) { // Lists that were joined each bring their header.
			continue
		}
		site, err := siteOf(r, columns)
		if err != nil {
			problems = append(problems, fmt.Errorf("row %d: %w", r.number, err))
			if len(problems) == maxProblems {
				break
			}
			continue
		}
		if reflect.DeepEqual(site, first[site.Label]) {
			continue
		}
		first[site.Label] = site
		site.Row = r.number
		sites = append(sites, site)
	}
	return sites, errors.Join(problems...)
}

// formulaErrors are what a spreadsheet program shows for a formula that failed.
var formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}

func siteOf(r row, columns []Column) (manage.ImportedSite, error) {
	site := manage.ImportedSite{Attributes: map[string]string{}}
	for i, cell := range r.cells {
		switch {
		case cell == "":
			continue
		case i >= len(columns) || columns[i].Use == unused:
			return site, fmt.Errorf("%.40q is in column %s, which has no heading", cell, letters(i))
		case slices.Contains(formulaErrors, cell):
			return site, fmt.Errorf("the column %q has the formula error %s; mend it or empty the cell", columns[i].Heading, cell)
		}
		switch column := columns[i]; column.Use {
		case Label:
			site.Label = cell
		case DisplayName:
			site.DisplayName = cell
		case Tag:
			site.Tags = append(site.Tags, cell)
		case Attribute:
			site.Attributes[column.Key] = cell
		}
	}
	if site.Label == "" {
		return site, errors.New("it has no label; give it one, or remove the row")
	}
	if slices.Contains([]string{"total", "totals", "subtotal", "sum"}, strings.ToLower(site.Label)) {
		return site, fmt.Errorf("%q looks like a row of totals; remove it, or add a site with this label on its own", site.Label)
	}
	return site, nil
}
