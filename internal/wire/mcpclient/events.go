package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sitehub/internal/wire/mcpwire"
)

// A bookmark is where an event stream got to, and how long to wait before going on from there.
type bookmark struct {
	id    string
	pause time.Duration
}

// follow reads a request's response. An older server that numbers its events may end
// the stream early; asking for the rest does not send the request again.
func (t *streamable) follow(ctx context.Context, reply *http.Response, via *exchange) error {
	for mark := (bookmark{pause: time.Second}); ; {
		err := t.read(reply, via, &mark)
		if len(via.response) > 0 || mark.id == "" || t.session.stateless() || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrUnreadable) {
			return err
		}
		select {
		case <-time.After(mark.pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if reply = t.stream(ctx, mark.id); reply == nil {
			return err
		}
	}
}

// stream opens the GET stream, or the rest of one that ended after an event. It returns nil if it cannot.
func (t *streamable) stream(ctx context.Context, afterEvent string) *http.Response {
	request, err := t.newRequest(ctx, http.MethodGet, *t.sessionID.Load(), nil)
	if err != nil {
		return nil
	}
	if afterEvent != "" {
		request.Header.Set("Last-Event-Id", afterEvent)
	}
	reply, err := do(t.client, request, true)
	if err != nil {
		return nil
	}
	if reply.StatusCode != http.StatusOK {
		_ = reply.Body.Close()
		return nil
	}
	return reply
}

// An event is one of a stream of server-sent events.
type event struct {
	name string
	data []byte
	cut  bool // it is past MaxMessage, and data is only a part of it
}

// An eventReader reads server-sent events, and keeps its mark at the last whole one.
type eventReader struct {
	lines *bufio.Reader
	mark  *bookmark
}

// next returns the next event that has data, or io.EOF.
func (r eventReader) next() (event, error) {
	var e event
	mark := *r.mark
	for {
		line, whole, err := readLine(r.lines)
		if err != nil && !errors.Is(err, io.EOF) {
			return event{}, err // half an event does not count
		}
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "data":
			e.add(value, whole)
		case "event":
			e.name = string(bytes.TrimSpace(value))
		default:
			mark.note(string(field), string(bytes.TrimSpace(value)))
		}
		if len(line) > 0 && err == nil {
			continue
		}
		*r.mark = mark
		e.data = bytes.TrimSpace(e.data)
		if len(e.data) > 0 {
			return e, nil
		}
		if err != nil {
			return event{}, err
		}
		e = event{}
	}
}

func (e *event) add(data []byte, whole bool) {
	e.cut = e.cut || !whole || len(e.data)+len(data) > MaxMessage
	switch {
	case e.data == nil:
		e.data = data
	case !e.cut:
		e.data = append(append(e.data, '\n'), data...)
	}
}

// isMessage tells MCP's events from others, such as a server's keep-alives.
func (e *event) isMessage() bool { return e.name == "" || e.name == "message" }

func (m *bookmark) note(field, value string) {
	switch field {
	case "id":
		m.id = value
	case "retry":
		if milliseconds, err := strconv.Atoi(value); err == nil {
			m.pause = time.Duration(min(max(milliseconds, 50), 30_000)) * time.Millisecond
		}
	}
}

func isEventStream(reply *http.Response) bool {
	return strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream")
}

// read hands on the messages of a response, up to the answer to via, and closes it.
func (t *streamable) read(reply *http.Response, via *exchange, mark *bookmark) error {
	if !isEventStream(reply) {
		defer reply.Body.Close()
		body, err := io.ReadAll(io.LimitReader(reply.Body, MaxMessage+1))
		if err != nil {
			return err
		}
		return t.take(body, via)
	}
	defer drain(reply.Body)
	events := eventReader{bufio.NewReader(reply.Body), mark}
	for via == nil || len(via.response) == 0 {
		e, err := events.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case e.cut:
			return ErrTooLarge
		case e.name == endpointEvent:
			return ErrUnreadable // it is an HTTP+SSE server
		case e.isMessage():
			if err := t.take(e.data, via); err != nil {
				return err
			}
		}
	}
	return nil
}

// drain gives a stream a moment to end, so that its connection can be used again.
func drain(body io.ReadCloser) {
	giveUp := time.AfterFunc(20*time.Millisecond, func() { _ = body.Close() })
	_, _ = io.CopyN(io.Discard, body, 4<<10)
	giveUp.Stop()
	_ = body.Close()
}

func (t *streamable) take(data []byte, via *exchange) error {
	if len(data) > MaxMessage {
		return ErrTooLarge
	}
	message, err := mcpwire.Parse(data)
	if err != nil {
		return ErrUnreadable
	}
	t.session.receive(message, via)
	return nil
}

func (t *streamable) listen(ctx context.Context) {
	if reply := t.stream(ctx, ""); reply != nil {
		_ = t.read(reply, nil, &bookmark{}) // however it ends, notices may have been missed
		t.session.options.ToolsChanged()
	}
}
