// Package yamlfile reads the YAML files that people write, and reports a
// mistake by its line and key rather than by a Go type.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"sitehub/internal/rawjson"
)

// Decode reads one YAML document into v, whose fields carry yaml tags.
// What the document omits keeps the value that it has in v.
func Decode[T any](data []byte, v *T) error {
	if countEntries(data) > maxEntries {
		return quoting("the file is past the limit of 500,000 keys and list entries; split it")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(withoutJSONEscapes(data)))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return quoting("the file is empty")
	} else if err != nil {
		return explain(err, data)
	}
	switch err := decoder.Decode(&next); {
	case errors.Is(err, io.EOF):
	case err != nil:
		return explain(err, data)
	case !isNull(next.Content[0]):
		return quoting(fmt.Sprintf("line %d: a second document starts here; the file must hold one", next.Line))
	}
	c := checker{done: map[visit]bool{}, known: map[string]bool{"the file": true}}
	c.check(document.Content[0], reflect.TypeFor[T](), "the file")
	if len(c.problems) > 0 {
		return errors.Join(c.problems...)
	}
	return plain(document.Decode(v))
}

// jsonEscape also matches an escaped backslash, so that what follows one is not taken for an escape.
var jsonEscape = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab]..\\ud[c-f]..)`)

// withoutJSONEscapes respells two escapes that JSON has and the parser refuses: \/ and a surrogate pair, as Python writes an emoji.
func withoutJSONEscapes(data []byte) []byte {
	if !rawjson.Value(data).IsValid() {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		text, _ := rawjson.Text(fmt.Appendf(nil, `"%s"`, escape)) // it is part of valid JSON
		quoted := strconv.QuoteToASCII(text)
		return []byte(quoted[1 : len(quoted)-1])
	})
}

// maxEntries bounds what a file costs to read. The parser builds all of it before
// anything can be checked, at a few hundred bytes for an entry that may be written in two.
const maxEntries = 500_000

// countEntries counts, without parsing, the punctuation that every key and list
// entry needs. It is an estimate, which also counts that in comments and quotes.
func countEntries(data []byte) (count int) {
	afterComma := false
	for i, c := range data {
		switch c {
		case ',', '[', '{':
			count++
			afterComma = true
		case ']', '}':
			afterComma = false
		case ':':
			if !afterComma { // In {a: 1, b: 2} the bracket and the comma have counted the keys.
				count++
			}
			afterComma = false
		case '-', '?':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] >= utf8.RuneSelf { // YAML has line breaks beyond ASCII.
				count++
			}
		}
	}
	return count
}

// Encode writes v as YAML.
func Encode[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// EncodeByLine is Encode with each entry of the outermost lists on one line, so that a diff names whole entries.
func EncodeByLine[T any](v T) ([]byte, error) {
	var document yaml.Node
	if err := document.Encode(v); err != nil {
		return nil, err
	}
	for _, member := range document.Content {
		if member.Kind != yaml.SequenceNode {
			continue
		}
		for _, entry := range member.Content {
			if entry.Kind == yaml.MappingNode {
				entry.Style = yaml.FlowStyle
			}
		}
	}
	return Encode(&document)
}

func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  "))
}

// explain adds to a syntax error the first line that has a usual cause, which is hard to see in an editor.
func explain(err error, data []byte) error {
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		var cause string
		switch text := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(text, "\t"):
			cause = "is indented with a tab; use spaces"
		case strings.HasPrefix(text, "```"):
			cause = "is a Markdown code fence; remove it"
		case strings.Contains(text, "\u00a0"):
			cause = "has a no-break space; type a plain one"
		default:
			continue
		}
		return quoting(fmt.Sprintf("%v (line %d %s)", plain(err), number, cause))
	}
	return quoting(lineOfAlias(err, data) + plain(err).Error())
}

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// lineOfAlias returns the "line N: " that the parser leaves off for an unquoted value that starts with *, or "".
func lineOfAlias(err error, data []byte) string {
	name := unknownAnchor.FindStringSubmatch(err.Error())
	if name == nil {
		return ""
	}
	before, _, found := bytes.Cut(data, []byte("*"+name[1]))
	if !found || strings.Contains(err.Error(), "line ") {
		return ""
	}
	return fmt.Sprintf("line %d: ", bytes.Count(before, []byte("\n"))+1)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
