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
	reply, err := t.client.Do(request)
	if err != nil {
		return nil
	}
	if reply.StatusCode != http.StatusOK {
		_ = reply.Body.Close()
		return nil
	}
	return reply
}

func (m *bookmark) note(line []byte) {
	switch field, value, _ := strings.Cut(string(line), ":"); field {
	case "id":
		m.id = strings.TrimSpace(value)
	case "retry":
		if milliseconds, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
			m.pause = time.Duration(min(max(milliseconds, 50), 30_000)) * time.Millisecond
		}
	}
}

// read hands on the messages of a response, up to the answer to via, and closes it.
func (t *streamable) read(reply *http.Response, via *exchange, mark *bookmark) error {
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
		defer reply.Body.Close()
		body, err := io.ReadAll(io.LimitReader(reply.Body, MaxMessage+1))
		if err != nil {
			return err
		}
		return t.take(body, via)
	}
	defer drain(reply.Body)
	var data []byte
	next := *mark
	for lines := bufio.NewReader(reply.Body); via == nil || len(via.response) == 0; {
		line, whole, err := readLine(lines)
		if line = bytes.TrimRight(line, "\r\n"); !whole || len(data)+len(line) > MaxMessage {
			return ErrTooLarge
		}
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData && data == nil {
			data = value
		} else if isData {
			data = append(append(data, '\n'), value...)
		} else {
			next.note(line)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err // with half an event, which does not count
		}
		if len(line) == 0 || err != nil {
			if len(bytes.TrimSpace(data)) > 0 {
				if err := t.take(data, via); err != nil {
					return err
				}
			}
			data, *mark = nil, next
		}
		if err != nil {
			return nil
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
