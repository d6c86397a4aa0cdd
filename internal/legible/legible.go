// Package legible prepares text that a person must read before they agree to it. A character that would not be
// seen, or would move its neighbours, is spelled as JSON's escape, so a text that is JSON keeps its meaning.
package legible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"sitehub/internal/rawjson"
)

// Line spells out line breaks too, so that a text cannot pass for the lines around it.
func Line(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if isVisible(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

func isVisible(r rune) bool {
	const brailleBlank = '\u2800'
	return unicode.IsPrint(r) && r != brailleBlank && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Lines returns one text in which each of these is a Line.
func Lines(lines []string) string {
	shown := make([]string, len(lines))
	for i, line := range lines {
		shown[i] = Line(line)
	}
	return strings.Join(shown, "\n")
}

// Past either of these, indenting could make a text many times as large.
const (
	maxIndentedBytes = 256 << 10
	maxIndentedDepth = 16
)

// JSON lays out a value, or the start of one that has been cut.
func JSON(value rawjson.Value) string {
	if len(value) <= maxIndentedBytes && value.IsValid() && rawjson.Depth(value) <= maxIndentedDepth {
		value = rawjson.Indent(value)
	}
	return Lines(strings.Split(string(value), "\n")) // a line break inside a string is already an escape
}
