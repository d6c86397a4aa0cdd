package cli

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"sitehub/internal/rawjson"
)

func steersTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// isPrintableASCII looks at eight bytes at a time, since every body of a long listing comes this way.
func isPrintableASCII(text string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		eight := binary.LittleEndian.Uint64([]byte(text[:8]))
		belowSpace, aboveTilde := eight-' '*ones, eight+ones // either sets the high bit of such a byte
		if (eight|belowSpace|aboveTilde)&highBits != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func escape(text string, keep string) string {
	if isPrintableASCII(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text { // which also replaces invalid UTF-8
		if steersTerminal(r) && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Safe spells out the characters that would steer a terminal. It uses JSON's
// escapes, so a line of JSON keeps its meaning.
func Safe(text string) string { return escape(text, "") }

// SafeLines is Safe for text that keeps its line breaks and tabs.
func SafeLines(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t") }

// Note tells the person something on standard error.
func Note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, SafeLines(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether a person is at the other end of file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// PrintJSON writes v to standard output.
func PrintJSON[T any](v T) error {
	_, err := fmt.Fprintln(Stdout, SafeLines(string(rawjson.Indent(rawjson.Encode(v)))))
	return err
}

// Format is the flag of a command that prints a table.
type Format struct {
	JSON bool `help:"Print JSON."`
}

// Table prints rows under tab-separated headings, or as JSON.
func Table[T any](format Format, rows []T, headings string, cells func(T) []string) error {
	if format.JSON {
		return PrintJSON(rows)
	}
	table := tabwriter.NewWriter(Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, headings)
	for _, row := range rows {
		line := cells(row)
		for i, cell := range line {
			if line[i] = Safe(cell); cell == "" {
				line[i] = "-"
			}
		}
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	return table.Flush()
}

// YesNo is a boolean in a table.
func YesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// A Status is one line on a terminal's standard error that is written over. Elsewhere it is silent.
type Status struct{ shown bool }

// Show replaces the line.
func (s *Status) Show(format string, args ...any) {
	if IsTerminal(os.Stderr) {
		s.shown = true
		fmt.Fprintf(os.Stderr, "\r\x1b[K%s", Safe(fmt.Sprintf(format, args...)))
	}
}

// Clear removes the line.
func (s *Status) Clear() {
	if s.shown {
		s.shown = false
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
