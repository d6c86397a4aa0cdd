package connector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sitehub/internal/mcpclient"
	"sitehub/internal/rawjson"
	"sitehub/internal/siteconfig"
	"sitehub/internal/tooldef"
)

const (
	startTimeout = 2 * time.Minute // npx may have to download the server first
	listTimeout  = 10 * time.Second
	// Listing the tools again is both the health check and the cover for a lost notice.
	healthyInterval, unhealthyInterval = time.Minute, 5 * time.Second
	// restartWait is how long a call waits for a server that is coming back.
	restartWait = 10 * time.Second
)

// A server is one of the site's MCP servers, and the goroutine that keeps it up.
type server struct {
	name     string
	settings siteconfig.Server
	siteDir  string
	logger   *slog.Logger
	changed  func()
	relist   chan struct{}
	tried    chan struct{} // closed after the first attempt to list its tools

	skipDiscovery bool

	mu    sync.Mutex
	state serverState
	next  chan struct{} // closed when state changes
}

type serverState struct {
	session *mcpclient.Session // nil while it is down
	tools   []rawjson.Value    // kept while it is down, so that assistants' lists hold still
	problem string
}

func newServer(name string, settings siteconfig.Server, siteDir string, logger *slog.Logger, changed func()) *server {
	return &server{
		name: name, settings: settings, siteDir: siteDir, logger: logger.With("server", name), changed: changed,
		relist: make(chan struct{}, 1), tried: make(chan struct{}), next: make(chan struct{}),
		state: serverState{problem: "it has not answered since it was started"},
	}
}

func (s *server) status() serverState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// set is called only by supervise.
func (s *server) set(state serverState) {
	s.mu.Lock()
	before := s.state
	close(s.next)
	s.state, s.next = state, make(chan struct{})
	s.mu.Unlock()

	sameTools := slices.EqualFunc(before.tools, state.tools, slices.Equal)
	if state.problem != "" && state.problem != before.problem {
		s.logger.Warn("the server is not working", "problem", state.problem)
	} else if state.problem == "" && (before.problem != "" || !sameTools) {
		s.logger.Info("the server is ready", "tools", len(state.tools), "protocol", state.session.Version())
	}
	if state.problem != before.problem || !sameTools {
		s.changed()
	}
	select {
	case <-s.tried:
	default:
		close(s.tried)
	}
}

// recheck has the tools listed again soon.
func (s *server) recheck() {
	select {
	case s.relist <- struct{}{}:
	default:
	}
}

// session returns the server's session, waiting a little for one that is restarting.
func (s *server) session(ctx context.Context) (*mcpclient.Session, error) {
	var giveUp <-chan time.Time
	for {
		s.mu.Lock()
		state, next := s.state, s.next
		s.mu.Unlock()
		if state.session != nil && state.session.Context().Err() == nil {
			return state.session, nil
		}
		if giveUp == nil {
			giveUp = time.After(restartWait)
		}
		select {
		case <-next:
			continue
		case <-giveUp:
		case <-ctx.Done():
		}
		return nil, fmt.Errorf("%w: it is down (%s)", mcpclient.ErrUnsent, state.problem)
	}
}

// supervise runs the server until ctx ends, starting it again whenever it stops.
func (s *server) supervise(ctx context.Context) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 8 * time.Second}
	for {
		began := time.Now()
		err := s.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		s.set(serverState{tools: s.status().tools, problem: err.Error()})
		if time.Since(began) > 30*time.Second {
			pauses.Reset()
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// serve is one life of the server. It returns why that ended.
func (s *server) serve(ctx context.Context) (err error) {
	starting, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it did not answer when started"))
	defer cancel()
	options := mcpclient.Options{Name: "sitehub-connector", Logger: s.logger, ToolsChanged: s.recheck, SkipDiscovery: s.skipDiscovery}
	var session *mcpclient.Session
	if s.settings.URL != "" {
		session, err = s.connectHTTP(starting, options)
	} else {
		var p *process
		if p, err = startProcess(s.settings, s.siteDir, s.logger); err != nil {
			return err
		}
		defer func() {
			if status := p.stop(); errors.Is(err, mcpclient.ErrExited) {
				err = fmt.Errorf("it exited (%s)", status)
			}
		}()
		if session, err = mcpclient.ConnectStdio(starting, p.output, p.input, options); errors.Is(err, mcpclient.ErrExited) {
			s.skipDiscovery = !s.skipDiscovery // some older servers exit on any first message but initialize
		}
	}
	if err != nil {
		return err
	}
	defer session.Close()
	return s.watch(ctx, session)
}

func (s *server) connectHTTP(ctx context.Context, options mcpclient.Options) (*mcpclient.Session, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.DisableCompression = 64, 64, true
	transport.IdleConnTimeout = 4 * time.Second // under Node's 5 s, so a call never meets a connection being closed
	headers := http.Header{}
	for name, value := range s.settings.Headers {
		headers.Set(name, value)
	}
	return mcpclient.ConnectHTTP(ctx, transport, s.settings.URL, headers, options)
}

// watch keeps the tools and the health up to date while a session lasts.
func (s *server) watch(ctx context.Context, session *mcpclient.Session) error {
	errSilent := errors.New("it is running but does not answer")
	for {
		listing, cancel := context.WithTimeoutCause(ctx, listTimeout, errSilent)
		tools, err := session.ListTools(listing, tooldef.MaxSiteTools)
		cancel()
		interval := healthyInterval
		switch {
		case err == nil:
			s.set(serverState{session: session, tools: tools})
		case errors.Is(err, errSilent): // it may only be busy, so it keeps its calls
			s.set(serverState{session: session, tools: s.status().tools, problem: errSilent.Error()})
			interval = unhealthyInterval
		default:
			return err
		}
		select {
		case <-s.relist:
			time.Sleep(50 * time.Millisecond) // one listing for a burst of notices
		case <-time.After(interval):
		case <-session.Context().Done():
			return context.Cause(session.Context())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
