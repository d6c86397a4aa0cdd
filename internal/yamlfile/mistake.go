package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Mistake is something wrong in a file.
type Mistake struct {
	Text string
	// Discreet is Text without the file's own words, any of which may be a secret.
	Discreet string
}

func (m *Mistake) Error() string { return m.Text }

const leftOut = "…"

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'`)

// quoting is for a message that has the file's words only in quotes.
func quoting(text string) *Mistake {
	first, _, _ := strings.Cut(text, "\n")
	return &Mistake{Text: text, Discreet: quoted.ReplaceAllStringFunc(first, keepPunctuation)}
}

// keepPunctuation spares the ',' of "did not find expected ',' or ']'".
func keepPunctuation(quote string) string {
	if len(quote) == 3 && strings.ContainsAny(quote, ",:-[]{}") {
		return quote
	}
	return `"` + leftOut + `"`
}

// Lines finds where a document's values are, for mistakes that show only once it is decoded.
type Lines struct{ root *yaml.Node }

// LinesOf takes a document that Decode has read.
func LinesOf(data []byte) Lines {
	var document yaml.Node
	if yaml.Unmarshal(withoutJSONEscapes(data), &document) != nil || len(document.Content) == 0 {
		return Lines{&document}
	}
	return Lines{document.Content[0]}
}

// Mistake puts an error at the line of a path of keys and list indexes, or of as much of it as the document has.
// The error must have the file's words only in quotes.
func (l Lines) Mistake(err error, path ...string) *Mistake {
	node := l.root
	line := max(node.Line, 1)
	for _, step := range path {
		place, value := child(node, step)
		if place == nil {
			break
		}
		line = place.Line
		node = value
	}
	return quoting(fmt.Sprintf("line %d: %v", line, err))
}

// child returns the key or list entry that a step names, and its value.
func child(node *yaml.Node, step string) (place, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		index, err := strconv.Atoi(step)
		if err != nil || index >= len(node.Content) {
			return nil, nil
		}
		return node.Content[index], node.Content[index]
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if strings.EqualFold(pair[0].Value, step) {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
