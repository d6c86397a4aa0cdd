package expr

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/text/unicode/norm"
)

const maxPathBytes = 4096

func under(args ...ref.Val) ref.Val {
	inside, err := isUnder(string(args[0].(types.String)), string(args[1].(types.String)))
	if err != nil {
		return types.WrapErr(fmt.Errorf("under() cannot be sure: %w", err))
	}
	return types.Bool(inside)
}

// isUnder reports whether a path is a folder or inside it. A rule can allow on
// true or deny on it, so neither answer is safe to guess: every way in which a
// server might read the path has to give the same one.
func isUnder(file, folder string) (bool, error) {
	if isPlain(file) && isPlain(folder) {
		inside := hasFolder(file, folder)
		if inside || !hasFolder(strings.ToLower(file), strings.ToLower(folder)) {
			return inside, nil
		}
	}
	inside, _, err := isUnderInEveryReading(file, folder)
	return inside, err
}

// underWork is how many times under reads its paths. A rule has no deadline, so its cost has to count them all.
func underWork(file, folder ref.Val) int {
	fileText, _ := file.(types.String)
	folderText, _ := folder.(types.String)
	if isPlain(string(fileText)) && isPlain(string(folderText)) {
		return 1
	}
	_, tried, _ := isUnderInEveryReading(string(fileText), string(folderText))
	return max(1, tried*len(serverHabits))
}

// isPlain reports whether a path is sound, and no server's habit but ignoring case can change it. Most are.
func isPlain(text string) bool {
	if len(text) > maxPathBytes || !strings.HasPrefix(text, "/") || strings.HasPrefix(text, "//") {
		return false
	}
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '/', c == '-', c == '_':
		case c != '.' && c != ' ':
			return false
		case i+1 == len(text) || text[i+1] == '/':
			return false // it ends a name
		}
	}
	return true
}

func isUnderInEveryReading(file, folder string) (inside bool, tried int, _ error) {
	if err := errors.Join(checkPath(file), checkPath(folder)); err != nil {
		return false, 0, err
	}
	if drive.MatchString(file) != drive.MatchString(folder) {
		return false, 0, errors.New("only one of the path and the folder starts with a drive")
	}
	if drive.MatchString(file) { // Windows is certain to do these
		file = strings.ToLower(withSlashes(file))
		folder = strings.ToLower(withSlashes(folder))
	}

	inside = hasFolder(file, folder)
	readings := [][2]string{{file, folder}}
	for i := 0; i < len(readings); i++ {
		for _, habit := range serverHabits {
			next := [2]string{habit.read(readings[i][0]), habit.read(readings[i][1])}
			if slices.Contains(readings, next) {
				continue
			}
			if hasFolder(next[0], next[1]) != inside || len(readings) == maxReadings {
				return false, i + 1, errors.New("the answer depends on whether the server " + habit.name)
			}
			readings = append(readings, next)
		}
	}
	return inside, len(readings), nil
}

var drive = regexp.MustCompile(`^[A-Za-z]:[\\/]`)

func checkPath(text string) error {
	switch {
	case len(text) > maxPathBytes:
		return fmt.Errorf("a path is longer than %d bytes", maxPathBytes)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%.64q holds a control character", text)
	case strings.HasPrefix(withSlashes(text), "//"):
		return fmt.Errorf("%.64q may name another machine", text)
	case drive.MatchString(text) && (strings.Contains(text[2:], ":") || shortName.MatchString(text)):
		return fmt.Errorf("%.64q may name a stream or use a short name", text)
	case !strings.HasPrefix(text, "/") && !drive.MatchString(text):
		return fmt.Errorf("%.64q is not a full path", text)
	}
	return nil
}

var shortName = regexp.MustCompile(`~\d`)

// maxReadings is more than any path that is not built to confuse has.
const maxReadings = 64

// serverHabits are what some servers or file systems do to a path, and others do not.
var serverHabits = []struct {
	name string
	read func(string) string
}{
	{"ignores case", strings.ToLower},
	{`takes \ for /`, withSlashes},
	{"normalises Unicode", norm.NFKC.String},
	{"decodes % escapes", func(text string) string {
		return escape.ReplaceAllStringFunc(text, func(escaped string) string {
			decoded, _ := url.PathUnescape(escaped) // the pattern has checked it
			return decoded
		})
	}},
	{"drops spaces, dots or quotes at the end of a name", trimNames},
	{"stops at a ?, a # or a NUL", func(text string) string {
		if end := strings.IndexAny(text, "?#\x00"); end >= 0 {
			return text[:end]
		}
		return text
	}},
}

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

func withSlashes(text string) string { return strings.ReplaceAll(text, `\`, "/") }

func trimNames(text string) string {
	names := strings.Split(text, "/")
	for i, name := range names {
		name = strings.TrimRightFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' })
		if name != "." && name != ".." {
			name = strings.TrimRight(name, ".")
		}
		names[i] = name
	}
	return strings.Join(names, "/")
}

func hasFolder(file, folder string) bool {
	file, folder = resolve(file), resolve(folder)
	return file == folder || strings.HasPrefix(file, strings.TrimSuffix(folder, "/")+"/")
}

// resolve takes out . and .., which never lead above the root or off a drive.
func resolve(text string) string {
	if !strings.HasPrefix(text, "/") && drive.MatchString(text) {
		return text[:2] + path.Clean(text[2:])
	}
	return path.Clean(text)
}
