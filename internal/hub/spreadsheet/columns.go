package spreadsheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A Use is what a column's cells become.
type Use string

// The uses of a column.
const (
	Label       Use = "label"
	DisplayName Use = "display name"
	Tag         Use = "tag"
	Attribute   Use = "attribute"
	unused      Use = ""
)

// A Column is one of a file's.
type Column struct {
	Heading string
	Use     Use
	Key     string // of an Attribute
}

// letters names a column as a spreadsheet program does.
func letters(index int) string {
	name, _ := excelize.ColumnNumberToName(index + 1) // no row has more columns than it can name
	return name
}

// folded is a heading in lower case and without accents.
func folded(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(heading)))
}

// comparedAs is the form in which "Shop ID", "shop_id" and " SHOP  id" are one heading.
func comparedAs(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return r
	}, folded(heading))
}

var notInKey = regexp.MustCompile(`[^a-z0-9]+`)

// keyOf returns the attribute that a heading names, or "" if it has nothing to make one of.
func keyOf(heading string) string {
	key := strings.Trim(notInKey.ReplaceAllString(folded(heading), "_"), "_")
	if key != "" && key[0] <= '9' {
		return "_" + key
	}
	return key
}

// named returns the columns that a layout names.
func (l Layout) named() []Column {
	columns := []Column{{Heading: l.Label, Use: Label}}
	if strings.TrimSpace(l.Name) != "" {
		columns = append(columns, Column{Heading: l.Name, Use: DisplayName})
	}
	for _, heading := range l.Tags {
		columns = append(columns, Column{Heading: heading, Use: Tag})
	}
	return columns
}

// find returns the places of a heading in a row.
func (r row) find(heading string) (places []int) {
	wanted := comparedAs(heading)
	for i, cell := range r.cells {
		if cell != "" && comparedAs(cell) == wanted {
			places = append(places, i)
		}
	}
	return places
}

// header returns the place of the header, or -1. Of the rows that have the
// label's heading it is the first with more than one cell, since a title may have it too.
func (t table) header(layout Layout) int {
	best := -1
	for i, r := range t[:min(len(t), headerWithin)] {
		if len(r.find(layout.Label)) > 0 && (best < 0 || len(t[best].cells) == 1 && len(r.cells) > 1) {
			best = i
		}
	}
	return best
}

// widest returns the first of the early rows that have the most cells. It is the likeliest header.
func (t table) widest() row {
	var widest row
	for _, r := range t[:min(len(t), headerWithin)] {
		if len(r.cells) > len(widest.cells) {
			widest = r
		}
	}
	return widest
}

func (t table) noHeader(layout Layout) error {
	if len(t) == 0 {
		return errEmpty
	}
	likeliest := t.widest()
	return fmt.Errorf("no row has the heading %.100q; row %d has %s", layout.Label, likeliest.number, likeliest.quoted())
}

func (r row) quoted() string {
	var quoted []string
	for _, cell := range r.cells[:min(len(r.cells), 40)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", cell))
	}
	return strings.Join(quoted, ", ")
}

// columnsOf gives each of a header's cells its use. One with nothing below it has none, whatever it says.
func columnsOf(header row, body table, layout Layout) ([]Column, error) {
	columns := make([]Column, len(header.cells))
	for _, named := range layout.named() {
		places := header.find(named.Heading)
		if len(places) == 0 {
			return nil, fmt.Errorf("there is no column %.100q; the header has %s", named.Heading, header.quoted())
		}
		if len(places) > 1 {
			return nil, fmt.Errorf("columns %s and %s both have the heading %.100q", letters(places[0]), letters(places[1]), named.Heading)
		}
		column := &columns[places[0]]
		if column.Use != unused && column.Use != named.Use {
			return nil, fmt.Errorf("the column %.100q cannot be both the %s and the %s", named.Heading, column.Use, named.Use)
		}
		*column = Column{Heading: header.cells[places[0]], Use: named.Use}
	}

	headings := map[string]string{} // by key
	for i, heading := range header.cells {
		filled := slices.ContainsFunc(body, func(r row) bool { return i < len(r.cells) && r.cells[i] != "" })
		if columns[i].Use != unused || heading == "" || !filled {
			continue
		}
		key := keyOf(heading)
		if key == "" {
			return nil, fmt.Errorf("the heading %.100q makes no attribute key; give it letters a to z", heading)
		}
		if other, taken := headings[key]; taken {
			return nil, fmt.Errorf("the columns %.100q and %.100q would both be the attribute %.100s; rename one", other, heading, key)
		}
		headings[key] = heading
		columns[i] = Column{Heading: heading, Use: Attribute, Key: key}
	}
	return columns, nil
}
