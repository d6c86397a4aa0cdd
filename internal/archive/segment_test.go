package archive

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"sitehub/events"
	"sitehub/internal/keyring"
)

// exampleSegment has an event that follows another, one that follows a gap, and an erased one.
func exampleSegment(f *testing.F) *Segment {
	logged := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	s := &Segment{}
	for i, number := range []events.Position{3, 4, 9} {
		e := events.Event{Position: number, Salt: make([]byte, events.SaltSize), Body: []byte(`{"tool":"look"}`)}
		e.Header = events.Header{Stream: events.CallStream("a"), Revision: int64(i + 1), ID: "id", Type: "CallFinished", Version: 1, Time: logged}
		e.BodyHash = e.HashBody()
		s.Events = append(s.Events, e)
	}
	s.Events[1].Previous = s.Events[0].Hash()
	s.Events[2].Salt = nil
	s.Hub, s.Before, s.Archived = "hub", logged.Add(time.Hour), true
	s.Cover(s.Events)
	var err error
	if s.Seal, err = s.Sign(1, keyring.NewKey()); err != nil {
		f.Fatal(err)
	}
	return s
}

// The lines are fuzzed before they are compressed, since few changes to a compressed file get past its checksum.
func FuzzSegment(f *testing.F) {
	packed, err := exampleSegment(f).encode()
	if err != nil {
		f.Fatal(err)
	}
	if _, err := decode(packed); err != nil {
		f.Fatal(err)
	}
	unpacker, _ := zstd.NewReader(nil) // only an option can fail
	defer unpacker.Close()
	packer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	lines, err := unpacker.DecodeAll(packed, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(lines)
	f.Add(bytes.SplitAfter(lines, []byte("\n"))[0])
	f.Fuzz(func(t *testing.T, lines []byte) {
		segment, err := decode(packer.EncodeAll(lines, nil))
		if err != nil {
			return
		}
		rewritten, err := segment.encode() // as an erasure does
		if err != nil {
			t.Fatal(err)
		}
		if again, err := decode(rewritten); err != nil || !reflect.DeepEqual(again, segment) {
			t.Fatalf("%+v became %+v: %v", segment, again, err)
		}
	})
}
