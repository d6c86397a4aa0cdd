package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
)

// A Mistake is what is wrong with an expression, where, and what a right one looks like.
type Mistake struct {
	Problem string
	Place   int    // in characters, from 1
	Near    string // the text that starts there
	Example string
}

func (m *Mistake) Error() string {
	near := ""
	if m.Near != "" {
		near = ", at `" + m.Near + "`"
	}
	return fmt.Sprintf("%s (character %d%s). A correct example: %s", m.Problem, m.Place, near, m.Example)
}

const nearLength = 24

func (p *Program) mistakeAt(offset int, problem string) *Mistake {
	source := []rune(p.source)
	offset = min(max(offset, 0), len(source))
	near := source[offset:min(offset+nearLength, len(source))]
	return &Mistake{Problem: problem, Place: offset + 1, Near: strings.TrimSpace(string(near)), Example: p.example}
}

func (p *Program) offsetOf(found *cel.Error) int {
	offset := found.Location.Column()
	lines := strings.SplitAfter(p.source, "\n")
	for _, line := range lines[:min(max(found.Location.Line()-1, 0), len(lines))] {
		offset += len([]rune(line))
	}
	return offset
}

// habits are what people bring from other languages. They are tried at the place where parsing failed.
var habits = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^=`), "write == to compare"},
	{regexp.MustCompile(`^(?i:and\b|&)`), "write && for 'and'"},
	{regexp.MustCompile(`^(?i:or\b|\|)`), "write || for 'or'"},
	{regexp.MustCompile(`^(?i:not\s+in\b)`), `write !(x in list) for 'not in'`},
	{regexp.MustCompile(`^(?i:contains|like|startswith|matches)\b`), `write text.contains("x"), text.startsWith("x") or "x" in list`},
	{regexp.MustCompile(`^>`), "write != for 'is not'"},
	{regexp.MustCompile(`^[“”‘’]`), "write straight quotes, not curly ones"},
	{regexp.MustCompile(`^\.\d`), `put a version in quotes, as in version("4.2.1")`},
}

var endsWithNot = regexp.MustCompile(`(?i:\bnot)\s*$`)

func (p *Program) syntaxMistake(found *cel.Error) *Mistake {
	source := []rune(p.source)
	offset := min(max(p.offsetOf(found), 0), len(source))
	for _, habit := range habits {
		if habit.pattern.MatchString(string(source[offset:])) {
			return p.mistakeAt(offset, habit.advice)
		}
	}
	switch {
	case endsWithNot.MatchString(string(source[:offset])):
		return p.mistakeAt(offset, "write ! for 'not'")
	case offset == len(source):
		return p.mistakeAt(offset, "it ends too soon: a value or a closing bracket is missing")
	case source[offset] == '"' || source[offset] == '\'':
		return p.mistakeAt(offset, `a quote is not closed, an operator is missing before it, or a \ in it needs writing as \\`)
	}
	return p.mistakeAt(offset, "it cannot be read from here on")
}

// These read CEL's messages only to reword them. One that they do not know is passed on.
var (
	undeclared   = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	textVsNumber = regexp.MustCompile(`(?:_[=!<>]=?_|@in)' applied to '\((?:string, (?:list\()?(?:int|double)|(?:int|double), (?:list\()?string)`)
	noOverload   = regexp.MustCompile(`^found no matching overload for '[_@]?([^'_]+)_?' applied to '(.*)'`)
)

func (p *Program) typeMistake(found *cel.Error) *Mistake {
	problem := found.Message
	if name := undeclared.FindStringSubmatch(problem); name != nil {
		problem = fmt.Sprintf("there is no variable or function '%s', and text needs quotes. The variables are %s", name[1], p.language.names(""))
	} else if textVsNumber.MatchString(problem) {
		problem = textAgainstNumber
	} else if use := noOverload.FindStringSubmatch(problem); use != nil {
		problem = fmt.Sprintf("'%s' does not work on %s", use[1], use[2])
		if strings.Contains(use[2], "version") {
			problem += `; compare a version with another, as in version(x) == version("4.2")`
		} else if use[1] == "contains" && strings.HasPrefix(use[2], "list") {
			problem += `; for a list write "x" in list`
		}
	}
	return p.mistakeAt(p.offsetOf(found), problem)
}

// names lists the variables whose names start with prefix.
func (l *Language) names(prefix string) string {
	all := slices.Sorted(maps.Keys(l.variables))
	return strings.Join(slices.DeleteFunc(all, func(name string) bool { return !strings.HasPrefix(name, prefix) }), ", ")
}

// Mistake returns a problem of the expression as a whole, which its evaluations have shown.
func (p *Program) Mistake(problem string) *Mistake { return p.mistakeAt(0, problem) }
