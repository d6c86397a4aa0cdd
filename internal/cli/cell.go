package cli

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// isNumeral reports whether text, such as the label 0042 or 3-4, would become a number or a date.
func isNumeral(text string) bool {
	return text != "" && '0' <= text[0] && text[0] <= '9' && strings.TrimLeft(text, "0123456789-.,:/eE ") == ""
}

func startsFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// Cell is text for a CSV file. It puts an apostrophe before text that a spreadsheet would not take as text.
func Cell(text string) string {
	if isNumeral(text) {
		return "'" + text
	}
	text = Safe(text)
	if !startsFormula(text) && !strings.Contains(text, ";") {
		return text
	}
	// Where a semicolon is the list separator, a spreadsheet starts a new cell at one.
	parts := strings.Split(text, ";")
	for i, part := range parts {
		if startsFormula(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
