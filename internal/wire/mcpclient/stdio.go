package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// ErrExited ends a session whose server has closed its output.
var ErrExited = errors.New("the server exited")

type stdio struct {
	session *Session
	input   io.WriteCloser
	lines   chan []byte // unbuffered: a line that was not taken was not sent
}

// ConnectStdio opens a session over a process's standard output and input.
func ConnectStdio(ctx context.Context, output io.Reader, input io.WriteCloser, options Options) (*Session, error) {
	s := newSession(options)
	t := &stdio{session: s, input: input, lines: make(chan []byte)}
	s.transport, s.sharedStream = t, true
	go t.read(bufio.NewReaderSize(output, 64<<10))
	go t.write()
	return s.open(ctx)
}

func (t *stdio) send(ctx context.Context, message *mcpwire.Message, _ *exchange) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ErrUnsent, context.Cause(ctx))
	}
	select {
	case t.lines <- message.Line():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnsent, context.Cause(ctx))
	case <-t.session.ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnsent, context.Cause(t.session.ctx))
	}
}

func (t *stdio) listen(ctx context.Context) { <-ctx.Done() }

func (t *stdio) close() { _ = t.input.Close() }

// write puts lines that come together into one write, which wakes the server once.
func (t *stdio) write() {
	input := bufio.NewWriterSize(t.input, 16<<10)
	for {
		select {
		case line := <-t.lines:
			runtime.Gosched()
			for ; line != nil; line = t.waitingLine() {
				_, _ = input.Write(line) // Flush reports the error
			}
			if input.Flush() != nil {
				t.session.end(ErrExited)
			}
		case <-t.session.ctx.Done():
			return
		}
	}
}

func (t *stdio) waitingLine() []byte {
	select {
	case line := <-t.lines:
		return line
	default:
		return nil
	}
}

func (t *stdio) read(output *bufio.Reader) {
	defer t.session.end(ErrExited)
	for {
		line, whole, err := readLine(output)
		if line = bytes.TrimSpace(line); len(line) > 0 {
			t.session.receiveLine(line, whole)
		}
		if err != nil {
			return
		}
	}
}

// receiveLine takes one message from a stream that all requests share.
func (s *Session) receiveLine(line []byte, whole bool) {
	problem := ErrTooLarge
	if whole {
		message, err := mcpwire.Parse(line)
		if err == nil {
			s.receive(message, nil)
			return
		}
		problem = ErrUnreadable
	}
	if x := s.exchangeFor(responseID(line)); x != nil {
		x.respond(response{err: problem})
	} else {
		s.options.Logger.Info("skipped a line of the server's output that is not MCP", "line", rawjson.Prefix(string(line[:min(len(line), 300)]), 200))
	}
}

// edge is how much of each end of a broken line is searched for its id.
const edge = 128

// readLine returns the next line or, of one past MaxMessage, its two ends.
func readLine(r *bufio.Reader) (line []byte, whole bool, err error) {
	for whole = true; ; {
		part, err := r.ReadSlice('\n')
		if line = append(line, part...); len(line) > MaxMessage {
			line, whole = append(line[:edge:edge], line[len(line)-edge:]...), false
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, whole, err
		}
	}
}

var (
	leadingID  = regexp.MustCompile(`^\{\s*"jsonrpc":\s*"2\.0",\s*"id":\s*(\d+),\s*"result"|^\{\s*"id":\s*(\d+),\s*"(?:jsonrpc|result)"`)
	trailingID = regexp.MustCompile(`"jsonrpc":\s*"2\.0",\s*"id":\s*(\d+)\s*\}$|"id":\s*(\d+),\s*"jsonrpc":\s*"2\.0"\s*\}$`)
)

// responseID finds whose answer an unusable line was, so that its call need not wait out its time.
func responseID(line []byte) rawjson.Value {
	match := leadingID.FindSubmatch(line[:min(len(line), edge)])
	if match == nil {
		match = trailingID.FindSubmatch(line[max(0, len(line)-edge):])
	}
	if match == nil {
		return nil
	}
	return bytes.Join(match[1:], nil)
}
