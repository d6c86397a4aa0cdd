package mcpclient

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"testing/iotest"
	"time"
)

func readEvents(lines *bufio.Reader) (all []event, mark bookmark) {
	reader := eventReader{lines, &mark}
	for e, err := reader.next(); err == nil; e, err = reader.next() {
		all = append(all, e)
	}
	return all, mark
}

// trickle gives a stream a byte at a time, through the smallest of buffers.
func trickle(stream []byte) *bufio.Reader {
	return bufio.NewReaderSize(iotest.OneByteReader(bytes.NewReader(stream)), 16)
}

func FuzzEventStream(f *testing.F) {
	f.Add([]byte("event: message\r\nid: 7\r\nretry: 10\r\ndata: {\"id\":1,\r\ndata: \"result\":{}}\r\n\r\n"))
	f.Add([]byte(": alive\n\nevent: endpoint\ndata: /messages\n\ndata\n\nretry: 99999999999\ndata:half"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, mark := readEvents(bufio.NewReader(bytes.NewReader(stream)))
		trickled, trickledMark := readEvents(trickle(stream))
		if !reflect.DeepEqual(whole, trickled) || mark != trickledMark {
			t.Fatalf("read whole it is %+v, and in pieces %+v", whole, trickled)
		}
		if mark.pause < 0 || mark.pause > 30*time.Second {
			t.Fatalf("it would pause for %v", mark.pause)
		}
		for _, e := range whole {
			if len(e.data) == 0 || len(e.data) > len(stream) {
				t.Fatalf("an event has the data %q", e.data)
			}
		}
	})
}

func FuzzStandardOutput(f *testing.F) {
	f.Add([]byte("starting\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":NaN}\r\n{\"result\":,\"id\":22,\"jsonrpc\":\"2.0\"}"))
	f.Fuzz(func(t *testing.T, output []byte) {
		lines := trickle(output)
		var joined []byte
		for err := error(nil); !errors.Is(err, io.EOF); {
			var line []byte
			line, _, err = readLine(lines)
			joined = append(joined, line...)
			id := responseID(bytes.TrimSpace(line))
			if !bytes.Contains(line, id) || len(bytes.Trim(id, "0123456789")) > 0 {
				t.Fatalf("the id of %q is %q", line, id)
			}
		}
		if !bytes.Equal(joined, output) {
			t.Fatalf("its lines are %q", joined)
		}
	})
}
