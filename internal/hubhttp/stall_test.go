package hubhttp

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// pipeListener hands a server one end of a pipe, on which a test's clock can run.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// bodyFrom asks a handler for its response, and returns the body unread.
func bodyFrom(t *testing.T, handler http.HandlerFunc) io.Reader {
	t.Helper()
	near, far := net.Pipe()
	listener := make(pipeListener, 1)
	listener <- far
	server := &http.Server{Handler: DropStalledReaders(handler)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	if _, err := io.WriteString(near, "GET / HTTP/1.1\r\nHost: hub\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(near), nil)
	if err != nil {
		t.Fatal(err)
	}
	return response.Body
}

const largeAnswer = 16 << 20

func TestASteadyReaderGetsAllOfALargeAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := bodyFrom(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, largeAnswer)) })
		began := time.Now()
		var total int64
		var err error
		for err == nil {
			var n int64
			n, err = io.CopyN(io.Discard, body, 300_000)
			total += n
			time.Sleep(time.Second)
		}
		if !errors.Is(err, io.EOF) || total != largeAnswer || time.Since(began) < StallTimeout {
			t.Errorf("read %d bytes in %v, then %v", total, time.Since(began), err)
		}
	})
}

func TestAReaderThatStopsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := make(chan error)
		bodyFrom(t, func(w http.ResponseWriter, _ *http.Request) {
			_, err := w.Write(make([]byte, largeAnswer))
			failed <- err
		})
		began := time.Now()
		if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != StallTimeout {
			t.Errorf("after %v the write returned %v", time.Since(began), err)
		}
	})
}

func TestAnIdleStreamStaysOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := bodyFrom(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "before ")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(10 * StallTimeout)
			_, _ = io.WriteString(w, "after")
		})
		if text, err := io.ReadAll(body); err != nil || string(text) != "before after" {
			t.Errorf("got %q, %v", text, err)
		}
	})
}
