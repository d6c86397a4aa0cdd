package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"sitehub/events"
	"sitehub/internal/archive/declaration"
	"sitehub/internal/rawjson"
)

const (
	// SegmentBytes is the sum of its events' Size at which a segment is full.
	SegmentBytes = 4 << 20
	// maxBytes bounds what is read of a segment, compressed or not, and so the memory that a hostile one can take.
	maxBytes = 4 * SegmentBytes
	maxLine  = 4 << 20
	window   = 1 << 20

	formatName    = "sitehub-segment"
	formatVersion = 1
	bodyMember    = `,"body":`
)

var errLaterFormat = errors.New("it has a later format than this release reads; upgrade Sitehub")

// A Segment is the events of one declaration. Its seal covers only their headers, so it outlasts an erasure.
type Segment struct {
	declaration.Declaration
	Seal   string         // the Declaration, signed
	Events []events.Event // in order, each with its number as its Position
}

type opening struct {
	Format  string `json:"format"`
	Version int    `json:"formatVersion"`
	Seal    string `json:"seal"`
}

// A line is an event up to its body. Hashes do not compress, so it leaves out those that a reader can work out.
type line struct {
	Number   int64        `json:"number"`
	Stream   string       `json:"stream"`
	Revision int64        `json:"revision"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Version  int          `json:"version"`
	Time     time.Time    `json:"time"`
	Previous *events.Hash `json:"previous,omitzero"` // unless it is that of the stream's last line, or zero with no such line
	BodyHash *events.Hash `json:"bodyHash,omitzero"` // only without a salt, as after an erasure
	Salt     []byte       `json:"salt,omitzero"`
}

// Erase lets erase change the Salt and Body of each event, and counts those that it says it has changed.
func (s *Segment) Erase(erase func(*events.Event) bool) (erased int) {
	for i := range s.Events {
		if erase(&s.Events[i]) {
			erased++
		}
	}
	return erased
}

func (s *Segment) encode() ([]byte, error) {
	var packed bytes.Buffer
	out, err := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return nil, err
	}
	// out keeps its first error, and returns it from Close.
	_, _ = out.Write(append(rawjson.Encode(opening{formatName, formatVersion, s.Seal}), '\n'))
	heads := map[string]events.Hash{}
	for i := range s.Events {
		text, err := encodeLine(&s.Events[i], heads)
		if err != nil {
			return nil, fmt.Errorf("event %d is damaged; run `replay verify`: %w", s.Events[i].Position, err)
		}
		_, _ = out.Write(append(text, '\n'))
	}
	err = out.Close()
	return packed.Bytes(), err
}

func encodeLine(e *events.Event, heads map[string]events.Hash) ([]byte, error) {
	start := line{Number: int64(e.Position), Stream: e.Stream, Revision: e.Revision, ID: e.ID, Type: e.Type, Version: e.Version, Time: e.Time}
	if e.Previous != heads[e.Stream] {
		start.Previous = &e.Previous
	}
	heads[e.Stream] = e.Hash()
	start.Salt = e.Salt
	if len(e.Salt) == 0 {
		start.Salt, start.BodyHash = nil, &e.BodyHash
	}
	text, err := json.Marshal(start)
	if err != nil {
		return nil, err
	}
	return slices.Concat(text[:len(text)-1], []byte(bodyMember), e.Body, []byte("}")), nil
}

func readSegment(from io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(from, maxBytes)) }

// decode reads a segment, and checks its events against its seal. The seal's signature is for the log to vouch for.
func decode(packed []byte) (*Segment, error) {
	in, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBytes))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	limited := &io.LimitedReader{R: in, N: maxBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	segment, err := decodeLines(lines)
	switch {
	case lines.Err() != nil:
		return nil, fmt.Errorf("it is damaged or cut short: %w", lines.Err())
	case limited.N == 0:
		return nil, errors.New("it is larger than any that a hub writes")
	case err != nil:
		return nil, err
	}
	return segment, segment.check()
}

func decodeLines(lines *bufio.Scanner) (*Segment, error) {
	lines.Scan()
	first, _ := rawjson.Decode[opening](lines.Bytes())
	if first.Format != formatName {
		return nil, errors.New("it is not a segment")
	}
	if first.Version > formatVersion {
		return nil, errLaterFormat
	}
	declared, err := declaration.Peek(first.Seal)
	if err != nil {
		return nil, fmt.Errorf("its seal: %w", err)
	}
	segment := &Segment{Declaration: declared, Seal: first.Seal}
	heads := map[string]events.Hash{}
	for lines.Scan() {
		event, ok := decodeLine(lines.Bytes(), heads)
		if !ok {
			return nil, fmt.Errorf("line %d is not an event", len(segment.Events)+2)
		}
		segment.Events = append(segment.Events, event)
	}
	return segment, nil
}

func decodeLine(text []byte, heads map[string]events.Hash) (_ events.Event, ok bool) {
	first, body, hasBody := bytes.Cut(text, []byte(bodyMember))
	body, closed := bytes.CutSuffix(body, []byte("}"))
	var start line
	err := json.Unmarshal(append(slices.Clip(first), '}'), &start, json.RejectUnknownMembers(true))
	salted := len(start.Salt) == events.SaltSize
	if err != nil || !hasBody || !closed || salted != (start.BodyHash == nil) || salted != (start.Salt != nil) {
		return events.Event{}, false
	}
	e := events.Event{Salt: start.Salt, Body: bytes.Clone(body), Position: events.Position(start.Number)}
	e.Header = events.Header{
		Stream: start.Stream, Revision: start.Revision, ID: start.ID, Type: start.Type, Version: start.Version,
		Time: start.Time.UTC().Truncate(time.Microsecond), Previous: heads[start.Stream],
	}
	if start.Previous != nil {
		e.Previous = *start.Previous
	}
	if salted {
		e.BodyHash = e.HashBody()
	} else {
		e.BodyHash = *start.BodyHash
	}
	heads[e.Stream] = e.Hash()
	return e, true
}

func (s *Segment) check() error {
	if int64(len(s.Events)) != s.Count() {
		return fmt.Errorf("it holds %d events, and its seal lists %d", len(s.Events), s.Count())
	}
	var held declaration.Declaration
	held.Cover(s.Events)
	if held.Root != s.Root || !slices.Equal(held.Runs, s.Runs) {
		return errors.New("it does not match its seal: an event has been changed or moved")
	}
	for i := range s.Events {
		if e := &s.Events[i]; !events.Prunable(e.Stream) || !e.Time.Before(s.Before) {
			return fmt.Errorf("it holds event %d, of stream %s, which its pruning could not take", e.Position, e.Stream)
		}
	}
	return nil
}
