package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

const (
	bundleName    = "sitehub-bundle"
	bundleVersion = 1
	maxLine       = 4 << 20
)

// A bundle is JSON Lines: a first line that names the format, one line for
// each event, and a last line that counts them.
type bundleLine struct {
	Format  string `json:"format,omitzero"`
	Edition int    `json:"formatVersion,omitzero"`
	Count   *int64 `json:"events,omitzero"`
}

type eventLine struct {
	Number int64 `json:"number"` // in the log, from 1
	events.Header
	Salt []byte        `json:"salt,omitzero"`
	Body rawjson.Value `json:"body,omitzero"`
}

// withheld reports whether an event's body is never shown or exported.
func withheld(e *events.Event) bool { return e.Stream == events.Credentials }

// Export writes a bundle that verifies with the hub's public root key alone.
func Export(ctx context.Context, source Source, to io.Writer) (count int64, err error) {
	out := bufio.NewWriterSize(to, 64<<10)
	// out keeps its first error and returns it from every later write.
	write := func(line []byte) error {
		_, err := out.Write(append(line, '\n'))
		return err
	}
	_ = write(rawjson.Encode(bundleLine{Format: bundleName, Edition: bundleVersion}))
	for event, err := range source.Read(ctx, events.Query{}) {
		if err != nil {
			return count, err
		}
		count++
		line := eventLine{Number: count, Header: event.Header}
		if !withheld(&event) {
			line.Salt, line.Body = event.Salt, event.Body
		}
		if line.Body != nil && !line.Body.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
			return count, fmt.Errorf("the body of %s is damaged; run `replay verify`", place(count, &event))
		}
		if err := write(rawjson.Encode(line)); err != nil {
			return count, err
		}
	}
	_ = write(rawjson.Encode(bundleLine{Count: &count}))
	return count, out.Flush()
}

// Bundle is the path of a file that Export wrote.
type Bundle string

// Read implements Source, forward only.
func (b Bundle) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		file, err := os.Open(string(b))
		if err == nil {
			defer file.Close()
			// PowerShell's > writes UTF-16 or a byte-order mark.
			err = readBundle(ctx, transform.NewReader(file, unicode.BOMOverride(transform.Nop)), func(e events.Event) bool {
				selected := e.Position > query.After && (len(query.Categories) == 0 || slices.Contains(query.Categories, events.Category(e.Stream)))
				return !selected || yield(e, nil)
			})
		}
		if err != nil {
			yield(events.Event{}, fmt.Errorf("%s: %w", b, err))
		}
	}
}

func readBundle(ctx context.Context, from io.Reader, take func(events.Event) bool) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Scan()
	switch first, _ := rawjson.Decode[bundleLine](lines.Bytes()); {
	case first.Format != bundleName:
		return errors.New("it is not a bundle from `replay export`")
	case first.Edition > bundleVersion:
		return fmt.Errorf("it has format %d, and this release reads up to %d; upgrade Sitehub", first.Edition, bundleVersion)
	}
	var last eventLine
	ended := false
	for number := 2; lines.Scan() && ctx.Err() == nil; number++ {
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 {
			continue
		}
		var line eventLine
		// Strictly: a repeated member could read one way here and another in an auditor's own tools.
		err := json.Unmarshal(text, &line, jsontext.AllowInvalidUTF8(true))
		switch {
		case err != nil || ended:
			return fmt.Errorf("line %d, after event %d, is not an event or comes after the last line", number, last.Number)
		case line.Stream == "":
			end, _ := rawjson.Decode[bundleLine](text)
			if ended = true; end.Count == nil || *end.Count != last.Number {
				return fmt.Errorf("line %d should count the events, and the last one before it is event %d: the end was cut", number, last.Number)
			}
		case line.Number != last.Number+1:
			return fmt.Errorf("line %d holds event %d where event %d belongs: events were removed or moved", number, line.Number, last.Number+1)
		case !take(events.Event{Header: line.Header, Salt: line.Salt, Body: line.Body, Position: events.Position(line.Number)}):
			return nil
		default:
			last = line
		}
	}
	if err := errors.Join(lines.Err(), ctx.Err()); err != nil || ended {
		return err
	}
	return fmt.Errorf("it stops after event %d without its last line: the end was cut", last.Number)
}
