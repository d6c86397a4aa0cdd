package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sitehub/internal/wire/mcpwire"
)

// sse is the HTTP+SSE transport of revision 2024-11-05. One stream brings all
// that the server says, and its first event names the endpoint to post to.
type sse struct {
	session  *Session
	client   *http.Client
	headers  http.Header
	endpoint string
}

const (
	endpointEvent = "endpoint"
	// endpointTimeout is for a streamable server, whose stream stays silent.
	endpointTimeout = 10 * time.Second
)

var (
	errNotSSE      = errors.New("it is not an HTTP+SSE server")
	errStreamEnded = errors.New("the server ended its event stream")
)

func connectSSE(ctx context.Context, client *http.Client, address string, headers http.Header, options Options) (*Session, error) {
	options.SkipDiscovery = true // no revision that has discovery has this transport
	s := newSession(options)
	t := &sse{session: s, client: client, headers: headers}
	s.transport = t
	s.sharedStream = true

	opening, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	opened := context.AfterFunc(opening, s.Close)
	err := t.open(address)
	opened()
	if err != nil {
		s.Close()
		return nil, err
	}
	return s.open(ctx)
}

// open starts the stream, which lasts as long as the session, and learns the endpoint from it.
func (t *sse) open(address string) error {
	request, err := newRequest(t.session.ctx, http.MethodGet, address, t.headers, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	reply, err := do(t.client, request, true)
	if errors.Is(err, ErrUnsent) {
		return err // it names a redirect
	} else if err != nil {
		return errNotSSE
	}
	context.AfterFunc(t.session.ctx, func() { _ = reply.Body.Close() })
	if reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden {
		return failure(reply, "") // which says more than that it takes no POST
	}
	if reply.StatusCode != http.StatusOK || !isEventStream(reply) {
		return errNotSSE
	}

	events := eventReader{bufio.NewReader(reply.Body), &bookmark{}}
	var first event
	for first.name != endpointEvent {
		first, err = events.next()
		if err != nil {
			return errNotSSE
		}
	}
	endpoint, err := reply.Request.URL.Parse(string(first.data))
	if err != nil {
		return errors.New("the endpoint that its event stream names is not a URL")
	}
	if !sameOrigin(request.URL, endpoint) {
		return fmt.Errorf("it wants messages at %s, which is another origin than its url in site.yaml", shown(endpoint))
	}
	endpoint.User = request.URL.User
	t.endpoint = endpoint.String()
	go t.read(events)
	return nil
}

func (t *sse) read(events eventReader) {
	defer t.session.end(errStreamEnded)
	for {
		e, err := events.next()
		if err != nil {
			return
		}
		if e.isMessage() {
			t.session.receiveLine(e.data, !e.cut)
		}
	}
}

func (t *sse) send(ctx context.Context, message *mcpwire.Message, from *exchange) error {
	if ended := context.Cause(t.session.ctx); ended != nil {
		return fmt.Errorf("%w: %w", ErrUnsent, ended)
	}
	request, err := newRequest(ctx, http.MethodPost, t.endpoint, t.headers, bytes.NewReader(message.Line()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if message.Method != mcpwire.MethodInitialize {
		request.Header.Set(mcpwire.HeaderVersion, t.session.Version())
	}
	reply, err := do(t.client, request, from.isHarmless())
	if err != nil {
		return plainError(ctx, err)
	}
	defer drain(reply.Body)
	if reply.StatusCode == http.StatusNotFound {
		t.session.end(errSessionGone)
		return errSessionGone
	}
	if reply.StatusCode/100 != 2 {
		return failure(reply, "")
	}
	return nil
}

func (t *sse) listen(ctx context.Context) { <-ctx.Done() }

func (t *sse) close() { t.client.CloseIdleConnections() }
