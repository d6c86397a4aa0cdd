// Package endpoint is /mcp: the one MCP server that assistants see.
//
// It holds no session state. A request is read here, understood in request.go
// and, if it calls a tool, followed in call.go.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// Limits on one request.
const (
	maxRequestBytes = 4 << 20
	maxRequestDepth = 200
	readTimeout     = time.Minute
)

// Config is what an Endpoint works with.
type Config struct {
	Approvals *approval.Desk
	Ledger    *ledger.Ledger
	Actors    *actors.Calls
	Jobs      *jobstore.Store
	Rollouts  *rollouts.Service
	Calls     *calllog.Recorder
	Keys      *keyring.Ring
	Run       string // of this node
	URL       string // of /mcp, as assistants reach it
	Logger    *slog.Logger
	// Challenge returns what to add to the WWW-Authenticate header of a 401.
	Challenge func(*http.Request) string
}

// Endpoint serves /mcp.
type Endpoint struct {
	Config
	mesh     *mesh.Member
	started  time.Time
	stopping context.Context // ends the streams and questions that would hold up a shutdown
	stop     context.CancelFunc
	detached sync.WaitGroup // calls that outlive their HTTP request

	pace      pacer
	sessions  checkedSessions
	running   table[context.CancelFunc]  // older clients' calls, by session, token and request id
	questions table[chan rawjson.Object] // put to older clients, by session, token and question id
	parked    table[parking]             // waiting for a client to call again, by ticket
}

// New returns an Endpoint.
func New(config Config) *Endpoint {
	e := &Endpoint{Config: config, started: time.Now()}
	e.stopping, e.stop = context.WithCancel(context.Background())
	return e
}

// Drain ends listening streams and open questions. Calls in flight go on.
func (e *Endpoint) Drain() { e.stop() }

// Wait returns once the calls that have no HTTP request have ended.
func (e *Endpoint) Wait() { e.detached.Wait() }

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := newResponse(w)
	defer out.close()
	caller, ok := e.authenticate(out, r)
	switch {
	case !ok:
	case r.Method == http.MethodPost:
		e.post(out, r, caller)
	case r.Method == http.MethodGet && r.Header.Get(mcpwire.HeaderVersion) != mcpwire.Stateless:
		e.get(out, r, caller)
	default: // DELETE too: a session is only its id, so there is nothing to end
		w.Header().Set("Allow", "GET, POST")
		out.fail(http.StatusMethodNotAllowed, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "send MCP messages with POST"))
	}
}

func (e *Endpoint) authenticate(out *response, r *http.Request) (projections.Caller, bool) {
	if err := e.Ledger.Ready(); err != nil {
		out.fail(http.StatusServiceUnavailable, mcpwire.Errorf(mcpwire.CodeInternal, "this Hub node cannot read its event log, so it takes no calls"))
		return projections.Caller{}, false
	}
	if unknown := ledger.Get(e.Ledger, func(s *projections.State) error { return s.Unknown }); unknown != nil { // it may have been a revocation
		out.fail(http.StatusServiceUnavailable, mcpwire.Errorf(mcpwire.CodeInternal, "this Hub node takes no calls: %v", unknown))
		return projections.Caller{}, false
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		e.challenge(out, r, "", "send a token in the header Authorization: Bearer …; `hub token create` makes one")
		return projections.Caller{}, false
	}
	caller, err := e.Ledger.Bearer(token, e.URL)
	if err == nil && caller.Access == events.AdminAccess {
		err = errors.New("an admin token opens only the API; /mcp takes a read-only or read-write token")
	}
	if err != nil {
		e.Calls.Unauthenticated(caller.Cause())
		e.challenge(out, r, `, error="invalid_token"`, err.Error())
	}
	return caller, err == nil
}

func (e *Endpoint) challenge(out *response, r *http.Request, problem, message string) {
	out.w.Header().Set("WWW-Authenticate", `Bearer realm="sitehub"`+problem+e.Challenge(r))
	out.fail(http.StatusUnauthorized, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%s", message))
}

func (e *Endpoint) post(out *response, r *http.Request, caller projections.Caller) {
	body, status, failure := readBody(out, r)
	if failure != nil {
		out.fail(status, failure)
		return
	}
	if _, ok := e.authenticate(out, r); !ok { // a token can be revoked while its request is held open
		return
	}
	blank := request{ctx: r.Context(), header: r.Header, caller: caller, out: out}
	if body.Kind() == '[' {
		e.postBatch(blank, body)
		return
	}
	request := &blank
	if failure := request.read(body); failure != nil {
		out.fail(http.StatusBadRequest, failure)
		return
	}
	out.id = request.ID
	out.keepOpen()
	result, status, failure := e.answer(request)
	switch {
	case failure != nil:
		out.fail(status, failure)
	case !request.IsRequest():
		out.accept()
	default:
		e.Actors.Hold(result, func() {
			e.write(func() error { return out.finish(result) }, request)
		})
	}
}

// answer takes one message. A failure comes with its HTTP status, and only a request has a result.
func (e *Endpoint) answer(r *request) (rawjson.Value, int, *mcpwire.Error) {
	if status, failure := e.understand(r); failure != nil {
		return nil, status, failure
	}
	if !r.IsRequest() {
		return nil, http.StatusBadRequest, e.notified(r)
	}
	result, failure := e.dispatch(r)
	switch {
	case failure == nil:
		return r.complete(result), http.StatusOK, nil
	case r.stateless && failure.Code == mcpwire.CodeMethodNotFound:
		return nil, http.StatusNotFound, failure
	}
	return nil, http.StatusOK, failure
}

// write ends the HTTP request that some messages came in. A call's outcome is logged
// before its answer is written, so an answer that does not get through is an event of its own.
func (e *Endpoint) write(finish func() error, requests ...*request) {
	left := requests[0].ctx.Err() // A short answer fits in the buffer of a connection that has closed.
	err := cmp.Or(finish(), left)
	for _, r := range requests {
		if err != nil && r.answered.ID != "" {
			e.Calls.Undelivered(r.caller.Cause(), r.answered, err)
		}
	}
}

func readBody(out *response, r *http.Request) (rawjson.Value, int, *mcpwire.Error) {
	tooLarge := func() (rawjson.Value, int, *mcpwire.Error) {
		return nil, http.StatusRequestEntityTooLarge, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "the request is past the limit of 4 MiB")
	}
	if r.ContentLength > maxRequestBytes {
		return tooLarge()
	}
	_ = out.control.SetReadDeadline(time.Now().Add(readTimeout)) // where it is unsupported there is no socket to hold
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	switch {
	case len(body) > maxRequestBytes:
		return tooLarge()
	case err != nil:
		return nil, http.StatusBadRequest, mcpwire.Errorf(mcpwire.CodeParse, "the request ended early")
	case rawjson.Depth(body) > maxRequestDepth:
		return nil, http.StatusBadRequest, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "the request is past the limit of JSON nested %d deep", maxRequestDepth)
	}
	_ = out.control.SetReadDeadline(time.Time{}) // it would cancel a long call
	return body, 0, nil
}

func (e *Endpoint) dispatch(r *request) (rawjson.Value, *mcpwire.Error) {
	switch {
	case r.Method == mcpwire.MethodCallTool:
		return e.callTool(r)
	case r.Method == mcpwire.MethodListTools:
		return r.cacheable(rawjson.Object{{Name: "tools", Value: rawjson.Array(e.toolsOf(r.caller).listed())}}), nil
	case r.stateless && r.Method == mcpwire.MethodDiscover:
		return r.cacheable(introduction.With("supportedVersions", rawjson.Encode(supportedVersions)).
			With("_meta", rawjson.Object{{Name: mcpwire.MetaServerInfo, Value: serverInfo}}.JSON())), nil
	case r.stateless && r.Method == mcpwire.MethodListen:
		return e.subscribe(r), nil
	case !r.stateless && r.Method == mcpwire.MethodInitialize:
		return e.initialize(r), nil
	case !r.stateless && r.Method == mcpwire.MethodPing:
		return rawjson.Value(`{}`), nil
	}
	return nil, mcpwire.Errorf(mcpwire.CodeMethodNotFound, "the Hub has tools only, and no method %.100q", r.Method)
}

var (
	supportedVersions = append([]string{mcpwire.Stateless}, mcpwire.SessionVersions...)
	serverInfo        = rawjson.Value(`{"name":"sitehub","title":"Sitehub","version":"` + version.Number + `"}`)
	introduction      = rawjson.Object{
		{Name: "capabilities", Value: rawjson.Value(`{"tools":{"listChanged":true}}`)},
		{Name: "instructions", Value: rawjson.String("These tools run at an organisation's sites. Start with list_sites; find_site_tools says which sites have a tool. " +
			"Give a site tool `site` to run it at one site, or `tag` to read across many. For more than a few dozen sites use start_job, which groups equal answers. " +
			"When a refusal says that a call may still have run, ask get_call before trying it again. search_help searches the manual.")},
	}
)
