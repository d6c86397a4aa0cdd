package manage

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind says why a change was refused, so that nobody has to read the message to know.
type Kind int

// The kinds of refusal.
const (
	Invalid   Kind = iota + 1 // the request is wrong as written
	NotFound                  // it names something that the hub does not have
	Conflict                  // it clashes with something that the hub has
	Forbidden                 // whoever asked may not do it
	TooOften                  // it would be allowed later
)

// Error is a change that was refused. Its message is for whoever asked. Any
// other error from this package is a failure of the hub.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

func refuse(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(Invalid, format, args...)
}

func missing(kind, name string) error {
	return refuse(NotFound, "there is no %s %.100q", kind, name)
}

func taken(kind, name string) error {
	return refuse(Conflict, "there is already a %s %q", kind, name)
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// checkLabel takes a label that is already in lower case.
func checkLabel(label string) error {
	if label == "" {
		return invalid("a site has no label")
	} else if !dnsLabel.MatchString(label) {
		return invalid("%.100q is not a valid label: use 1 to 63 letters, digits and dashes, with no dash at either end", label)
	}
	return nil
}

const maxName = 100

// checkName is for names that people will read and type.
func checkName(kind, name string) error {
	switch {
	case strings.Trim(name, ".") == "":
		return invalid("a %s is empty", kind)
	case utf8.RuneCountInString(name) > maxName:
		return invalid("the %s %.30q… is past the limit of %d characters", kind, name, maxName)
	case strings.ContainsFunc(name, isUnreadable):
		return invalid("the %s %q holds a control character or broken text", kind, name)
	}
	return nil
}

func isUnreadable(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError
}
