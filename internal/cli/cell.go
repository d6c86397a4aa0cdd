package cli

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// numeral is text such as the label 0042 or 3-4, which would become a number or a date.
var numeral = regexp.MustCompile(`^\d[-\d.,:/eE ]*$`)

// Cell is text for a CSV file. It puts an apostrophe before text that a spreadsheet would not take as text.
func Cell(text string) string {
	if numeral.MatchString(text) {
		return "'" + text
	}
	// Where a semicolon is the list separator, a spreadsheet starts a new cell at one.
	parts := strings.Split(Safe(text), ";")
	for i, part := range parts {
		first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
		if strings.ContainsRune("=+-@＝＋－＠", first) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
