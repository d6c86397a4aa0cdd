// Package mcpclient talks to an MCP server of either era, over stdio, streamable
// HTTP or HTTP+SSE, and leaves arguments and results raw. It never sends a
// request twice unless the server turned it away unread.
package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/internal/wire/mcpwire"
)

// MaxMessage bounds one message from a server: the largest answer, and room for its envelope.
const MaxMessage = 16<<20 + 1<<10

// Errors that a caller can tell apart.
var (
	ErrUnsent     = errors.New("the server did not get the request")
	ErrTooLarge   = errors.New("the server's answer is past the limit of 16 MiB")
	ErrUnreadable = errors.New("the server's answer is not valid JSON")
)

// Options are the same for every transport.
type Options struct {
	Name   string // of this client
	Logger *slog.Logger
	// ToolsChanged, if set, is called when the server says so. It must not block.
	ToolsChanged func()
	// SkipDiscovery goes straight to initialize, for a server that dies of anything else.
	SkipDiscovery bool
	// TrySSE tries the older HTTP+SSE transport at a URL that does not take streamable HTTP.
	TrySSE bool
}

// A transport delivers one message. Whatever comes back goes to Session.receive.
type transport interface {
	// send returns once the message is on its way or, over HTTP, once its response has been read.
	send(ctx context.Context, message *mcpwire.Message, from *exchange) error
	// listen receives the messages that belong to no request, until ctx ends.
	listen(ctx context.Context)
	close()
}

// Session is one initialised connection to a server.
type Session struct {
	options   Options
	transport transport
	version   atomic.Pointer[string]
	greeting  atomic.Pointer[rawjson.Object] // the server's result of initialize or discover
	lastID    atomic.Int64
	ctx       context.Context
	end       context.CancelCauseFunc

	sharedStream bool                // one stream carries every call
	floor, asker *semaphore.Weighted // see takeTurn
	renewed      chan struct{}       // signalled when a restarted server has been greeted again

	mu         sync.Mutex
	exchanges  map[string]*exchange // by request id
	ghostUntil time.Time            // until then, a cancelled call may still be running
}

func newSession(options Options) *Session {
	s := &Session{options: options, exchanges: map[string]*exchange{}, floor: semaphore.NewWeighted(wholeFloor), asker: semaphore.NewWeighted(1)}
	s.version.Store(new(""))
	s.greeting.Store(new(rawjson.Object))
	s.renewed = make(chan struct{}, 1)
	s.ctx, s.end = context.WithCancelCause(context.Background())
	return s
}

// Context ends when the session does, with the reason as its cause.
func (s *Session) Context() context.Context { return s.ctx }

// Version is the protocol revision in use.
func (s *Session) Version() string { return *s.version.Load() }

// Instructions are what the server tells assistants about the use of its tools, if anything.
func (s *Session) Instructions() string { return s.greeting.Load().Text("instructions") }

// Offers reports whether the server has declared a capability, such as "resources".
func (s *Session) Offers(capability string) bool {
	return s.greeting.Load().Object("capabilities").Get(capability).Kind() == '{'
}

func (s *Session) stateless() bool { return s.Version() == mcpwire.Stateless }

// Close ends the session and every call in it.
func (s *Session) Close() {
	s.end(errors.New("the connection to the server was closed"))
	s.transport.close()
}

// discoveryTimeout is for older servers that ignore a method they do not know.
const discoveryTimeout = 5 * time.Second

// open agrees on a protocol revision, the newest that both sides have.
func (s *Session) open(ctx context.Context) (*Session, error) {
	var err error
	if s.options.SkipDiscovery || !s.discover(ctx) {
		err = s.initialize(ctx)
		// A slow starter that has only the new revision gets a second chance.
		if _, refused := errors.AsType[*mcpwire.Error](err); refused && s.discover(ctx) {
			err = nil
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if s.options.ToolsChanged != nil {
		go s.watchTools()
	}
	return s, nil
}

func (s *Session) discover(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	s.version.Store(new(mcpwire.Stateless))
	result, err := s.request(ctx, mcpwire.MethodDiscover, nil, &exchange{})
	offer, _ := rawjson.Decode[struct {
		Versions []string `json:"supportedVersions"`
	}](result)
	members, _ := rawjson.ParseObject(result)
	s.greeting.Store(&members)
	return err == nil && slices.Contains(offer.Versions, mcpwire.Stateless)
}

func (s *Session) clientInfo() rawjson.Value {
	return rawjson.Encode(map[string]string{"name": s.options.Name, "version": version.Number})
}

const (
	formCapability = `{"elicitation":{"form":{}}}`
	// Every session-based revision takes an empty elicitation for forms, and Java SDK servers up to 0.17 reject "form".
	olderFormCapability = `{"elicitation":{}}`
)

func (s *Session) initialize(ctx context.Context) error {
	s.version.Store(new(mcpwire.SessionVersions[0]))
	result, err := s.request(ctx, mcpwire.MethodInitialize, rawjson.Object{
		{Name: "protocolVersion", Value: rawjson.String(mcpwire.SessionVersions[0])},
		{Name: "capabilities", Value: rawjson.Value(olderFormCapability)},
		{Name: "clientInfo", Value: s.clientInfo()},
	}, &exchange{})
	if err != nil {
		return err
	}
	members, _ := rawjson.ParseObject(result)
	agreed := members.Text("protocolVersion")
	if !slices.Contains(mcpwire.SessionVersions, agreed) {
		return fmt.Errorf("the server wants MCP revision %.40q, which Sitehub does not speak", agreed)
	}
	s.version.Store(&agreed)
	s.greeting.Store(&members)
	return s.transport.send(ctx, &mcpwire.Message{Method: "notifications/initialized"}, nil)
}

// watchTools keeps open whatever brings the server's notices.
func (s *Session) watchTools() {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		began := time.Now()
		if s.stateless() {
			wanted := rawjson.Object{{Name: "notifications", Value: rawjson.Value(`{"toolsListChanged":true}`)}}
			_, _ = s.request(s.ctx, mcpwire.MethodListen, wanted, &exchange{}) // not every server offers it
		} else {
			s.transport.listen(s.ctx)
		}
		if time.Since(began) > pause {
			pause = time.Second
		}
		select {
		case <-time.After(pause):
		case <-s.renewed: // questions may come on that stream too
		case <-s.ctx.Done():
			return
		}
	}
}
