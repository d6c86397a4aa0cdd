package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
)

// An exchange is one request awaiting its response.
type exchange struct {
	id       string
	call     *runningCall // nil unless it is for a Call
	meta     rawjson.Object
	headers  http.Header
	response chan response
}

// isHarmless reports whether the request changes nothing, so that it may be repeated. x may be nil.
func (x *exchange) isHarmless() bool { return x == nil || x.call == nil }

type response struct {
	result rawjson.Value
	err    error
}

func (s *Session) request(ctx context.Context, method string, params rawjson.Object, x *exchange) (rawjson.Value, error) {
	x.id, x.response = strconv.FormatInt(s.lastID.Add(1), 10), make(chan response, 1)
	if meta := s.metaFor(x); len(meta) > 0 {
		params = params.With("_meta", meta.JSON())
	}
	s.mu.Lock()
	s.exchanges[x.id] = x
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.exchanges, x.id)
	}()

	err := s.transport.send(ctx, &mcpwire.Message{ID: rawjson.Value(x.id), Method: method, Params: params.JSON()}, x)
	if err == nil {
		select {
		case r := <-x.response:
			return r.result, r.err
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	select {
	case r := <-x.response: // it came just before the end
		return r.result, r.err
	default:
	}
	if ctx.Err() != nil && x.call != nil && !errors.Is(err, ErrUnsent) {
		s.abandon(x)
	}
	return nil, err
}

func (s *Session) metaFor(x *exchange) rawjson.Object {
	meta := x.meta
	if x.call != nil && x.call.Progress != nil {
		meta = meta.With(mcpwire.MetaProgress, rawjson.Value(x.id))
	}
	if s.stateless() {
		capabilities := rawjson.Value(`{}`)
		if x.call != nil && x.call.Ask != nil {
			capabilities = rawjson.Value(formCapability)
		}
		meta = meta.With(mcpwire.MetaVersion, rawjson.String(mcpwire.Stateless)).
			With(mcpwire.MetaCapabilities, capabilities).With(mcpwire.MetaClientInfo, s.clientInfo())
	}
	return meta
}

// ghostTime is how long a cancelled call is taken to be still running, and able to ask.
const ghostTime = 5 * time.Second

// abandon tells the server that one call is no longer wanted.
func (s *Session) abandon(x *exchange) {
	s.mu.Lock()
	s.ghostUntil = time.Now().Add(ghostTime)
	s.mu.Unlock()
	if s.sharedStream || !s.stateless() { // otherwise closing its HTTP request has said so
		go s.tell(&mcpwire.Message{Method: mcpwire.MethodCancelled, Params: rawjson.Value(`{"requestId":` + x.id + `}`)})
	}
}

// tell sends a message whose loss the server will get over.
func (s *Session) tell(message *mcpwire.Message) {
	ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
	defer cancel()
	if err := s.transport.send(ctx, message, nil); err != nil {
		s.options.Logger.Debug("a message did not reach the server", "method", message.Method, "error", err)
	}
}

func (s *Session) exchangeFor(id rawjson.Value) *exchange {
	key, isText := rawjson.Text(id)
	if !isText {
		key = string(id)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exchanges[key]
}

func (x *exchange) respond(r response) {
	if x != nil {
		select {
		case x.response <- r:
		default: // a second response
		}
	}
}

// receive takes a message from the server. via is the request on whose own stream it came, if any.
func (s *Session) receive(m mcpwire.Message, via *exchange) {
	switch {
	case m.Method == "" && m.Error != nil && m.ID == nil:
		via.respond(response{err: m.Error})
	case m.Method == "" && m.Error != nil:
		s.exchangeFor(m.ID).respond(response{err: m.Error})
	case m.Method == "":
		s.exchangeFor(m.ID).respond(response{result: m.Result})
	case m.Method == mcpwire.MethodProgress:
		params, _ := rawjson.ParseObject(m.Params)
		if x := s.exchangeFor(params.Get(mcpwire.MetaProgress)); x != nil && x.call != nil && x.call.Progress != nil {
			x.call.Progress(params.Without(mcpwire.MetaProgress))
		}
	case m.Method == mcpwire.MethodToolsChanged && s.options.ToolsChanged != nil:
		s.options.ToolsChanged()
	case !m.IsRequest():
	case m.Method == mcpwire.MethodElicit:
		s.receiveQuestion(m, via)
	case m.Method == mcpwire.MethodPing:
		go s.tell(&mcpwire.Message{ID: m.ID, Result: rawjson.Value(`{}`)})
	default:
		go s.tell(&mcpwire.Message{ID: m.ID, Error: mcpwire.Errorf(mcpwire.CodeMethodNotFound, "Sitehub does not relay %.100s", m.Method)})
	}
}
