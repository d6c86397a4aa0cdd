package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sitehub/internal/wire/mcpwire"
)

type streamable struct {
	session   *Session
	client    *http.Client
	url       atomic.Pointer[string] // where the handshake was answered
	headers   http.Header
	sessionID atomic.Pointer[string]
	renewing  sync.Mutex
}

// ConnectHTTP opens a session with a server at a URL.
func ConnectHTTP(ctx context.Context, transport http.RoundTripper, address string, headers http.Header, options Options) (*Session, error) {
	// Redirects are left to do, which keeps a request's method and its origin.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	s, err := connectStreamable(ctx, client, address, headers, options)
	if err == nil || !options.TrySSE || ctx.Err() != nil || errors.Is(err, ErrUnsent) {
		return s, err
	}
	s, olderErr := connectSSE(ctx, client, address, headers, options)
	if errors.Is(olderErr, errNotSSE) {
		return nil, err
	}
	return s, olderErr
}

func connectStreamable(ctx context.Context, client *http.Client, address string, headers http.Header, options Options) (*Session, error) {
	s := newSession(options)
	t := &streamable{session: s, client: client, headers: headers}
	t.url.Store(&address)
	t.sessionID.Store(new(""))
	s.transport = t
	return s.open(ctx)
}

// StatusError is an HTTP response that holds no MCP message.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered HTTP %d %s", e.Status, http.StatusText(e.Status))
}

var errSessionGone = fmt.Errorf("%w: its session had ended", ErrUnsent)

func (t *streamable) send(ctx context.Context, message *mcpwire.Message, from *exchange) error {
	sessionID := *t.sessionID.Load()
	if message.Method == mcpwire.MethodInitialize {
		sessionID = ""
	}
	err := t.post(ctx, message, from, sessionID)
	if errors.Is(err, errSessionGone) && message.IsRequest() {
		// The server has restarted, and turned the request away without running it.
		if err := t.renew(ctx, sessionID); err != nil {
			return fmt.Errorf("%w: %w", ErrUnsent, err)
		}
		err = t.post(ctx, message, from, *t.sessionID.Load())
	}
	return err
}

func (t *streamable) renew(ctx context.Context, ended string) error {
	t.renewing.Lock()
	defer t.renewing.Unlock()
	if *t.sessionID.Load() != ended {
		return nil
	}
	err := t.session.initialize(ctx)
	if err == nil && t.session.options.ToolsChanged != nil {
		t.session.options.ToolsChanged()
		select {
		case t.session.renewed <- struct{}{}:
		default:
		}
	}
	return err
}

func newRequest(ctx context.Context, method, address string, headers http.Header, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, errors.New("the server's URL is not valid")
	}
	maps.Copy(request.Header, headers)
	return request, nil
}

func (t *streamable) newRequest(ctx context.Context, method, sessionID string, body io.Reader) (*http.Request, error) {
	request, err := newRequest(ctx, method, *t.url.Load(), t.headers, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set(mcpwire.HeaderVersion, t.session.Version())
	if sessionID != "" {
		request.Header.Set(mcpwire.HeaderSession, sessionID)
	}
	return request, nil
}

func (t *streamable) post(ctx context.Context, message *mcpwire.Message, from *exchange, sessionID string) error {
	request, err := t.newRequest(ctx, http.MethodPost, sessionID, bytes.NewReader(message.Line()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if message.Method == mcpwire.MethodInitialize {
		request.Header.Del(mcpwire.HeaderVersion) // none is agreed yet
	} else if t.session.stateless() && from != nil {
		request.Header.Set(mcpwire.HeaderMethod, message.Method)
		maps.Copy(request.Header, from.headers)
	}
	reply, err := do(t.client, request, from.isHarmless())
	if err != nil {
		return plainError(ctx, err)
	}
	if reply.StatusCode/100 != 2 {
		defer reply.Body.Close()
		return failure(reply, sessionID)
	}
	if message.Method == mcpwire.MethodInitialize || message.Method == mcpwire.MethodDiscover {
		t.url.Store(new(reply.Request.URL.String()))
	}
	if message.Method == mcpwire.MethodInitialize {
		t.sessionID.Store(new(reply.Header.Get(mcpwire.HeaderSession)))
	}
	if from == nil {
		return reply.Body.Close()
	}
	if err := t.follow(ctx, reply, from); err != nil {
		return plainError(ctx, err)
	}
	if len(from.response) == 0 {
		return errors.New("the server ended its response without an answer")
	}
	return nil
}

// plainError leaves out the URL, which may hold a secret, and says when nothing was sent.
func plainError(ctx context.Context, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func failure(reply *http.Response, sessionID string) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 8<<10))
	// The specification says 404; many servers say 400.
	if sessionID != "" && (reply.StatusCode == http.StatusNotFound ||
		reply.StatusCode == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session"))) {
		return errSessionGone
	}
	if message, err := mcpwire.Parse(body); err == nil && message.Error != nil {
		return message.Error
	}
	return &StatusError{reply.StatusCode, strings.TrimSpace(string(body))}
}

func (t *streamable) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if sessionID := *t.sessionID.Load(); sessionID != "" {
		if request, err := t.newRequest(ctx, http.MethodDelete, sessionID, nil); err == nil {
			if reply, err := t.client.Do(request); err == nil {
				_ = reply.Body.Close()
			}
		}
	}
	t.client.CloseIdleConnections()
}
