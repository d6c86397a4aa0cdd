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

// A bundle is JSON Lines: an opening, one line for each event or omission, and a closing.
const (
	bundleName    = "sitehub-bundle"
	bundleVersion = 2
	maxLine       = 4 << 20
	bodyMember    = `,"body":`
)

// laterCategories are those whose events explain what format 1 cannot hold: omissions and erased bodies.
var laterCategories = []string{events.Erasures, events.Prunings}

type opening struct {
	Format  string `json:"format"`
	Version int    `json:"formatVersion"`
}

type closing struct {
	Events int64 `json:"events"`
}

type omissionLine struct {
	Omitted events.Omission `json:"omitted"`
}

// lineStart is the members of an event's line that come before its body.
type lineStart struct {
	Number int64 `json:"number"` // in the log, from 1
	events.Header
	Salt []byte `json:"salt,omitzero"`
}

// withheld reports whether an event's body is never shown or exported.
func withheld(e *events.Event) bool { return e.Stream == events.Credentials }

// fitsOnLine reports whether a body is one JSON object, as every undamaged one is.
func fitsOnLine(body rawjson.Value) bool {
	return bytes.HasPrefix(body, []byte("{")) && bytes.IndexByte(body, '\n') < 0 &&
		body.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// withBody returns start as JSON with one more member: the exact bytes of body, unless that is nil.
func withBody[T any](start T, body []byte) ([]byte, error) {
	line, err := json.Marshal(start)
	if err != nil || body == nil {
		return line, err
	}
	return slices.Concat(line[:len(line)-1], []byte(bodyMember), body, []byte("}")), nil
}

// Export writes a bundle that verifies with the hub's public root key alone.
func Export(ctx context.Context, source Source, to io.Writer) (count int64, err error) {
	version, err := oldestFormatFor(ctx, source)
	if err != nil {
		return 0, err
	}
	out := newBundleWriter(to, version)
	for event, err := range source.Read(ctx, events.Query{Omissions: true}) {
		switch {
		case err != nil:
		case event.Omitted == proofMark:
			err = ErrPart
		case event.Omitted != nil:
			out.omission(*event.Omitted)
		default:
			err = out.event(event)
		}
		if err != nil {
			return out.count, err
		}
	}
	return out.count, out.close()
}

// A bundleWriter's buffer keeps its first error, and returns it from every later write.
type bundleWriter struct {
	buffer *bufio.Writer
	count  int64 // of the events so far, with those left out
}

func newBundleWriter(to io.Writer, version int) *bundleWriter {
	w := &bundleWriter{buffer: bufio.NewWriterSize(to, 64<<10)}
	writeLine(w, opening{bundleName, version})
	return w
}

func writeLine[T any](w *bundleWriter, line T) {
	_, _ = w.buffer.Write(append(rawjson.Encode(line), '\n'))
}

func (w *bundleWriter) event(e events.Event) error {
	w.count++
	if withheld(&e) {
		e.Body = nil
	}
	if e.Body == nil || e.IsErased() {
		e.Salt = nil
	}
	line, err := withBody(lineStart{w.count, e.Header, e.Salt}, e.Body)
	if err != nil || e.Body != nil && !fitsOnLine(e.Body) {
		return fmt.Errorf("%s is damaged; run `replay verify`", place(w.count, &e))
	}
	_, _ = w.buffer.Write(line)
	return w.buffer.WriteByte('\n')
}

func (w *bundleWriter) omission(omitted events.Omission) {
	w.count += omitted.Count
	writeLine(w, omissionLine{omitted})
}

func (w *bundleWriter) close() error {
	writeLine(w, closing{w.count})
	return w.buffer.Flush()
}

// oldestFormatFor keeps to format 1 where it can, because auditors have verifiers of their own for it.
func oldestFormatFor(ctx context.Context, source Source) (int, error) {
	for _, err := range source.Read(ctx, events.Query{Categories: laterCategories, NoBodies: true}) {
		return bundleVersion, err
	}
	return 1, nil
}

// Bundle is the path of a file that Export wrote.
type Bundle string

// Read implements Source, forward only. An event's Position is its number.
func (b Bundle) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		file, err := os.Open(string(b))
		if err == nil {
			defer file.Close()
			// PowerShell's > writes UTF-16 or a byte-order mark.
			err = readSelected(ctx, transform.NewReader(file, unicode.BOMOverride(transform.Nop)), query, yield)
		}
		if err != nil {
			yield(events.Event{}, err)
		}
	}
}

// readSelected refuses a part to whoever asks for the state's streams or the seals: from some of those, any answer would mislead.
func readSelected(ctx context.Context, from io.Reader, query events.Query, yield func(events.Event, error) bool) error {
	needsWhole := slices.Equal(query.Categories, selectable) || slices.Equal(query.Categories, []string{events.Seals})
	return readBundle(ctx, from, func(e events.Event) bool {
		if e.Omitted == proofMark && needsWhole {
			yield(events.Event{}, ErrPart)
			return false
		}
		return !selects(query, &e) || yield(e, nil)
	})
}

func selects(query events.Query, e *events.Event) bool {
	if e.Omitted == proofMark {
		return query.Omissions
	}
	inCategory := len(query.Categories) == 0 || slices.Contains(query.Categories, events.Category(e.Stream))
	return e.Position > query.After && inCategory && (e.Omitted == nil || query.Omissions)
}

func readBundle(ctx context.Context, from io.Reader, take func(events.Event) bool) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	if !lines.Scan() && lines.Err() != nil {
		return fmt.Errorf("the bundle cannot be read: %w", lines.Err())
	}
	switch first, _ := rawjson.Decode[opening](lines.Bytes()); {
	case first.Format != bundleName:
		return errors.New("the file is not a bundle from `replay export`")
	case first.Version > bundleVersion:
		return fmt.Errorf("the bundle has format %d, and this release reads up to %d; upgrade Sitehub", first.Version, bundleVersion)
	}
	var count int64
	closed := false
	for number := 2; ctx.Err() == nil && lines.Scan(); number++ {
		text := bytes.TrimSpace(lines.Bytes())
		event, isEvent := parseLine(text)
		switch {
		case len(text) == 0:
		case closed:
			return findingf("line %d comes after the bundle's last line", number)
		case bytes.HasPrefix(text, []byte(`{"events":`)):
			if closed = true; !bytes.Equal(text, rawjson.Encode(closing{count})) {
				return findingf("line %d does not count the %d events before it: the end was cut", number, count)
			}
		case count == 0 && isProof(text):
			if !take(events.Event{Omitted: proofMark, Body: bytes.Clone(text)}) {
				return nil
			}
		case !isEvent:
			return findingf("line %d, where event %d belongs, is not as `replay export` writes an event: it has been changed or cut short", number, count+1)
		case firstNumber(&event) != count+1:
			return findingf("line %d holds event %d where event %d belongs: events were removed or moved", number, firstNumber(&event), count+1)
		case !take(event):
			return nil
		default:
			count = int64(event.Position)
		}
	}
	if err := errors.Join(lines.Err(), ctx.Err()); err != nil {
		return fmt.Errorf("the bundle cannot be read past event %d: %w", count, err)
	} else if !closed {
		return findingf("the bundle stops after event %d without its last line: the end was cut", count)
	}
	return nil
}

func isProof(text []byte) bool {
	proof, err := rawjson.Decode[proofLine](text)
	return err == nil && (proof.Part == nil) != (proof.Erasure == "") && bytes.Equal(text, rawjson.Encode(proof))
}

// firstNumber is the number of a bundle's event, or of the first that an omission stands for.
func firstNumber(e *events.Event) int64 {
	if e.Omitted != nil {
		return e.Omitted.First
	}
	return int64(e.Position)
}

// parseLine accepts only the one spelling that Export writes, so that a line
// cannot read one way here and another in an auditor's own tools.
func parseLine(text []byte) (_ events.Event, ok bool) {
	if bytes.HasPrefix(text, []byte(`{"omitted":`)) {
		line, err := rawjson.Decode[omissionLine](text)
		ok = err == nil && line.Omitted.Check() == nil && bytes.Equal(text, rawjson.Encode(line))
		return events.Event{Omitted: &line.Omitted, Position: events.Position(line.Omitted.Last())}, ok
	}
	first, body, hasBody := bytes.Cut(text, []byte(bodyMember))
	if hasBody {
		if body, ok = bytes.CutSuffix(body, []byte("}")); !ok || !fitsOnLine(body) {
			return events.Event{}, false
		}
		first = append(slices.Clip(first), '}')
	}
	start, err := rawjson.Decode[lineStart](first)
	if start.Time = start.Time.UTC().Truncate(timeUnit); err != nil || start.Salt != nil && (!hasBody || len(start.Salt) == 0) {
		return events.Event{}, false
	}
	again, _ := json.Marshal(start) // nil if it cannot be written
	return events.Event{Header: start.Header, Salt: start.Salt, Body: bytes.Clone(body), Position: events.Position(start.Number)}, bytes.Equal(again, first)
}
