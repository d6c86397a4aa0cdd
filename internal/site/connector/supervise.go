package connector

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tooldef"
)

const (
	startTimeout = 2 * time.Minute // npx may have to download the server first
	// Many servers sign in to something, or read a schema, before their first list.
	firstListTimeout = time.Minute
	laterListTimeout = 10 * time.Second
	// Listing the tools again is both the health check and the cover for a lost notice.
	healthyInterval, unhealthyInterval = time.Minute, 5 * time.Second
	// burst is how long reasons to list the tools are gathered into one listing.
	burst = 50 * time.Millisecond
)

// supervise runs the server until ctx ends, starting it again whenever it stops.
func (s *server) supervise(ctx context.Context) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 6 * time.Second}
	var wanted <-chan struct{}
	if s.settings.URL != "" { // others restart it, so a call is a reason to look again at once
		wanted = s.relist
	}
	for {
		began := time.Now()
		err := s.serve(ctx)
		if s.mayHaveDiedOfDiscovery() {
			err = s.serve(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		s.set(serverState{tools: s.status().tools, problem: err.Error()})
		if time.Since(began) > 30*time.Second {
			pauses.Reset()
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-wanted:
			time.Sleep(burst)
		case <-ctx.Done():
			return
		}
	}
}

// mayHaveDiedOfDiscovery reports whether the server's very first start needs a second, before it is called broken.
func (s *server) mayHaveDiedOfDiscovery() bool {
	select {
	case <-s.tried:
		return false
	default:
		return s.skipDiscovery
	}
}

// serve is one life of the server. It returns why that ended.
func (s *server) serve(ctx context.Context) (err error) {
	starting, cancel := context.WithTimeoutCause(ctx, max(startTimeout, s.listTimeout), errors.New("it did not answer when started"))
	defer cancel()
	options := mcpclient.Options{Name: "sitehub-connector", Logger: s.output, ToolsChanged: s.recheck, SkipDiscovery: s.skipDiscovery, TrySSE: true}
	var session *mcpclient.Session
	if s.settings.URL != "" {
		session, err = s.connectHTTP(starting, options)
	} else {
		var p *process
		if p, err = startProcess(s.settings, s.siteDir, s.output); err != nil {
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
	transport := s.network.Clone()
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
	for timeout := s.listTimeout; ; {
		began := time.Now()
		silence := fmt.Errorf("%w: no tool list came in %v (listTimeoutSeconds in site.yaml)", errSilent, timeout.Round(time.Second))
		listing, cancel := context.WithTimeoutCause(ctx, timeout, silence)
		tools, err := session.ListTools(listing, tooldef.MaxSiteTools)
		cancel()
		_, refused := errors.AsType[*mcpwire.Error](err)
		interval := healthyInterval
		switch {
		case err == nil, errors.Is(err, mcpclient.ErrEndlessList):
			state := serverState{session: session, tools: tools}
			if err != nil {
				state.warning = fmt.Sprintf("%v, so the site has only the %d tools that came before its cursor repeated", err, len(tools))
			}
			s.set(state)
			if s.settings.ListTimeoutSeconds == 0 { // a server that is always slow stays healthy
				timeout = laterListTimeout + 2*time.Since(began)
			}
		case errors.Is(err, errSilent), refused && s.settings.URL == "": // it may only be busy, and a restart would end its calls
			s.set(serverState{session: session, tools: s.status().tools, problem: err.Error()})
			interval = unhealthyInterval
		default:
			return err
		}
		select {
		case <-s.relist:
			time.Sleep(burst)
		case <-time.After(interval):
		case <-session.Context().Done():
			return context.Cause(session.Context())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
