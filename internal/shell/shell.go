// Package shell writes commands for people to paste into a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+:,./=-]*$`)

// A backquote is spelled out, because messages put their commands between backquotes.
var escapes = strings.NewReplacer("'", `'\''`, "`", `'"$(printf '\140')"'`)

// Word returns text as one word of a command, quoted if it needs to be.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + escapes.Replace(text) + "'"
}

// Command returns a command followed by its operands, none of which can be taken for a flag.
func Command(command string, operands ...string) string {
	var words []string
	separator := " "
	for _, operand := range operands {
		words = append(words, Word(operand))
		if strings.HasPrefix(operand, "-") {
			separator = " -- "
		}
	}
	return command + separator + strings.Join(words, " ")
}
