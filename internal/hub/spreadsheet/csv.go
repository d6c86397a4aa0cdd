package spreadsheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errEmpty = errors.New("the file is empty")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// maxLineBytes has room for the longest values in all the columns that a site can use.
const maxLineBytes = 64 << 10

func readCSV(file []byte, layout Layout) (table, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return nil, errors.New("the file is neither CSV in UTF-8 nor .xlsx")
	}
	text := lineEnds.Replace(string(decoded))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf(`line %d is not UTF-8; save the file as "CSV UTF-8", or as .xlsx`, number)
		}
		if len(line) > maxLineBytes {
			return nil, fmt.Errorf("line %d is past the limit of %d KiB", number, maxLineBytes>>10)
		}
	}
	separator := separatorOf(text, layout)
	if err := checkQuotes(text, separator); err != nil {
		return nil, err
	}
	return parseCSV(text, separator, maxRows+1)
}

// separatorOf returns the separator that gives the widest header or, if none gives one, the widest row.
func separatorOf(text string, layout Layout) rune {
	best, bestScore := ',', 0
	for _, separator := range ",;\t|" {
		rows, _ := parseCSV(text, separator, headerWithin) // the rows before a mistake will do
		score := len(rows.widest().cells)
		if at := rows.header(layout); at >= 0 {
			score = maxColumns + len(rows[at].cells)
		}
		if score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // It would take an empty cell's tab for a space.
	reader.ReuseRecord = true
	return reader
}

// checkQuotes finds a quote that is never closed, which would take the rows after it into one cell.
// A quote inside a cell that has none around it, as in 27" screen, is text.
func checkQuotes(text string, separator rune) error {
	reader := newReader(text, separator)
	for {
		_, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if mistake, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrQuote) {
			return fmt.Errorf("line %d: a cell starts with a quote and does not end with one", mistake.StartLine)
		}
	}
}

// parseCSV returns up to limit rows.
func parseCSV(text string, separator rune, limit int) (table, error) {
	reader := newReader(text, separator)
	reader.LazyQuotes = true
	var rows table
	linesInCells := 0
	for len(rows) < limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		line, _ := reader.FieldPos(0)
		number := line - linesInCells
		for i, cell := range cells {
			linesInCells += strings.Count(cell, "\n")
			cells[i] = unwrapText(cell)
		}
		if err := rows.add(number, cells); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// unwrapText reads ="007", which programs write so that a spreadsheet keeps the zeros.
func unwrapText(cell string) string {
	inner, isFormula := strings.CutPrefix(cell, `="`)
	text, rest, isClosed := strings.Cut(inner, `"`)
	if isFormula && isClosed && rest == "" {
		return text
	}
	return cell
}
