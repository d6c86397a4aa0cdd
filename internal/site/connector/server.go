package connector

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"sitehub/internal/rawjson"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/mcpclient"
	"sitehub/internal/wire/tunnel"
)

// restartWait is how long a call waits for a server that is coming back.
const restartWait = 10 * time.Second

// A server is one of the site's MCP servers, and the goroutine that keeps it up.
type server struct {
	name                 string
	siteDir              string
	network              *http.Transport // with the site's proxy and certificate authorities
	logger               *slog.Logger
	output               *slog.Logger // for what the server itself writes, which has a budget of its own
	reconsider           func() *offer
	toolNews, healthNews *pacer
	relist               chan struct{}
	tried                chan struct{} // closed after the first attempt to list its tools

	// These belong to supervise while it runs.
	settings siteconfig.Server
	// listTimeout is how long it may take over its first tool list.
	listTimeout   time.Duration
	skipDiscovery bool

	mu       sync.Mutex
	state    serverState
	wanted   *siteconfig.Server // the newest settings; nil once it is removed
	outdated bool               // it runs with others than those
	calls    int                // that have its session
	next     chan struct{}      // closed when state or outdated changes, or a call leaves an outdated server
}

type serverState struct {
	session *mcpclient.Session // nil while it is down
	tools   []rawjson.Value    // kept while it is down, so that assistants' lists hold still
	problem string
	warning string // about a list that can be used all the same

	instructions string // kept like the tools
}

func (c *Connector) newServer(name string, settings siteconfig.Server) *server {
	logger := c.Logger.With("server", name)
	s := &server{
		name: name, wanted: &settings, siteDir: c.Dir, network: c.member.Load().hub.Transport(),
		logger: boundedLogger(logger), output: boundedLogger(logger),
		reconsider: c.reconsider,
		toolNews:   newPacer(c.toolBytes, func() { signal(c.offerDue) }),
		healthNews: newPacer(c.healthBytes, func() { signal(c.healthDue) }),
		relist:     make(chan struct{}, 1), tried: make(chan struct{}), next: make(chan struct{}),
		state: serverState{problem: "it has not answered since it was started"},
	}
	s.use(settings)
	return s
}

func (s *server) use(settings siteconfig.Server) {
	s.settings = settings
	s.listTimeout = cmp.Or(time.Duration(settings.ListTimeoutSeconds)*time.Second, firstListTimeout)
	s.skipDiscovery = false
}

func (s *server) wakeLocked() {
	close(s.next)
	s.next = make(chan struct{})
}

func (s *server) status() serverState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// set is called only by supervise.
func (s *server) set(state serverState) {
	state.problem = rawjson.Prefix(state.problem, 300) // it can quote the server, and goes into every report
	s.mu.Lock()
	before := s.state
	if sameProblem(state.problem, before.problem) {
		state.problem = before.problem
	}
	state.instructions = before.instructions
	if state.session != nil {
		state.instructions = rawjson.Prefix(state.session.Instructions(), tunnel.MaxInstructions)
	}
	s.state = state
	s.wakeLocked()
	s.mu.Unlock()

	sameTools := slices.EqualFunc(before.tools, state.tools, slices.Equal) && before.instructions == state.instructions
	if state.problem != "" && state.problem != before.problem {
		s.logger.Warn("the server is not working", "problem", state.problem)
	} else if state.problem == "" && (before.problem != "" || !sameTools) {
		s.logger.Info("the server is ready", "tools", len(state.tools), "protocol", state.session.Version())
	}
	if state.warning != "" && state.warning != before.warning {
		s.logger.Warn("the server's tool list may not be whole", "reason", state.warning)
	}
	if state.problem != before.problem || !sameTools {
		s.announce(before, state, sameTools)
	}
	select {
	case <-s.tried:
	default:
		close(s.tried)
	}
}

// announce puts a change into the offer, and has the hub told when the server's pace allows.
func (s *server) announce(before, after serverState, sameTools bool) {
	current := s.reconsider()
	reportBytes := len(rawjson.Encode(current.report))
	if !sameTools {
		cost := reportBytes + toolsetEntryBytes*len(current.listed) + current.instructionBytes + current.ruleFactBytes()
		if before.tools != nil { // the hub makes room for a first list, however long
			cost += addedBytes(before.tools, after.tools)
		}
		if delay := s.toolNews.changed(cost); delay > 0 {
			s.logger.Warn("the server's tools change too often, so the hub is told later", "in", delay.Round(time.Second))
		}
	}
	if after.problem != before.problem {
		if delay := s.healthNews.changed(reportBytes); delay > 0 {
			s.logger.Warn("the server's health changes too often, so the hub is told later", "in", delay.Round(time.Second))
		}
	}
}

// addedBytes is the size of the definitions that were not there before.
func addedBytes(before, after []rawjson.Value) (bytes int) {
	known := make(map[string]bool, len(before))
	for _, definition := range before {
		known[string(definition)] = true
	}
	for _, definition := range after {
		if !known[string(definition)] {
			bytes += len(definition)
		}
	}
	return bytes
}

// recheck has the tools listed again soon.
func (s *server) recheck() { signal(s.relist) }

// lists reports whether the server has a definition among its tools.
func (s *server) lists(definition rawjson.Value) bool {
	return slices.ContainsFunc(s.status().tools, func(listed rawjson.Value) bool { return slices.Equal(listed, definition) })
}

// downError is the failure of a call that was not sent.
func (state serverState) downError() error {
	return fmt.Errorf("%w: it is down (%s)", mcpclient.ErrUnsent, cmp.Or(state.problem, "it is restarting"))
}

// session returns the server's session, and holds off a restart for new settings until ctx, a call's, ends.
// If the server is down or about to restart, the call waits for one attempt to bring it back.
func (s *server) session(ctx context.Context) (*mcpclient.Session, error) {
	var giveUp <-chan time.Time
	for wasDown := false; ; {
		s.mu.Lock()
		state, next, outdated, removed := s.state, s.next, s.outdated, s.wanted == nil
		usable := !outdated && state.session != nil && state.session.Context().Err() == nil
		if usable {
			s.calls++
		}
		s.mu.Unlock()

		switch {
		case usable:
			context.AfterFunc(ctx, s.leave)
			return state.session, nil
		case removed:
			return nil, fmt.Errorf("%w: it has been taken out of the site's settings", mcpclient.ErrUnsent)
		case outdated:
			wasDown = false
		case wasDown && state.session == nil:
			return nil, state.downError()
		default:
			wasDown = state.session == nil
			s.recheck()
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
		if outdated {
			return nil, fmt.Errorf("%w: it restarts with new settings once its earlier calls have ended", mcpclient.ErrUnsent)
		}
		return nil, state.downError()
	}
}
