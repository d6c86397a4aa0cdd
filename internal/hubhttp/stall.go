package hubhttp

import (
	"net/http"
	"slices"
	"time"
)

const (
	// StallTimeout is how long a reader may take nothing of a response.
	StallTimeout = 30 * time.Second
	// stepBytes is how much of a response counts as progress.
	stepBytes = 64 << 10
)

// DropStalledReaders fails a handler's write when its reader has made no progress
// for StallTimeout. A slow reader and an idle stream may take as long as they need.
func DropStalledReaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timed := &timedWriter{ResponseWriter: w, control: http.NewResponseController(w)}
		next.ServeHTTP(timed, r)
		if timed.wrote { // A connection that the handler took over, as for a tunnel, is left alone.
			timed.startClock() // The server has yet to send what it has buffered.
		}
	})
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	wrote   bool
}

func (w *timedWriter) Write(data []byte) (written int, _ error) {
	w.wrote = true
	defer w.stopClock()
	for step := range slices.Chunk(data, stepBytes) {
		w.startClock()
		n, err := w.ResponseWriter.Write(step)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what http.ResponseController calls to flush.
func (w *timedWriter) FlushError() error {
	w.startClock()
	defer w.stopClock()
	return w.control.Flush()
}

// Unwrap lets http.ResponseController reach the connection.
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Where deadlines are unsupported there is no socket to hold, so these two ignore errors.

func (w *timedWriter) startClock() { _ = w.control.SetWriteDeadline(time.Now().Add(StallTimeout)) }

// stopClock matters in HTTP/2, where a deadline ends a stream even if nothing is being written.
func (w *timedWriter) stopClock() { _ = w.control.SetWriteDeadline(time.Time{}) }
