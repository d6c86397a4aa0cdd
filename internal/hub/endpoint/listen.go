package endpoint

import (
	"context"
	"net/http"
	"time"

	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/projections"
)

// settleTime gathers a burst of changes into one notice.
const settleTime = 200 * time.Millisecond

// get is an older client's stream of notices.
func (e *Endpoint) get(out *response, r *http.Request, caller projections.Caller) {
	session, failure := e.session(r.Header, caller)
	if failure != nil {
		out.fail(http.StatusNotFound, failure)
		return
	}
	if session.ID == "" {
		out.fail(http.StatusMethodNotAllowed, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "this is an MCP endpoint: give its URL to an assistant, which will POST to it"))
		return
	}
	notice := &mcpwire.Message{Method: mcpwire.MethodToolsChanged}
	opened := out.comment
	if session.Began < e.started.UnixMilli() { // the list may have changed while this node was down
		opened = func() { _ = out.send(notice) }
	}
	e.watchTools(r.Context(), caller, opened, func() error { return out.send(notice) })
}

// subscribe is the same for 2026-07-28, where it is a request that stays open.
func (e *Endpoint) subscribe(r *request) rawjson.Value {
	params := rawjson.Object{{Name: "_meta", Value: rawjson.Object{{Name: mcpwire.MetaSubscription, Value: r.ID}}.JSON()}}
	wanted, honoured := r.params.Object("notifications").IsTrue("toolsListChanged"), `{}`
	if wanted {
		honoured = `{"toolsListChanged":true}`
	}
	acknowledge := func() {
		// A dead client shows in the request's context.
		_ = r.out.send(&mcpwire.Message{Method: "notifications/subscriptions/acknowledged", Params: params.With("notifications", rawjson.Value(honoured)).JSON()})
	}
	e.watchTools(r.ctx, r.caller, acknowledge, func() error {
		if !wanted {
			return nil
		}
		return r.out.send(&mcpwire.Message{Method: mcpwire.MethodToolsChanged, Params: params.JSON()})
	})
	return params.JSON()
}

// watchTools calls notify each time the caller's tool list changes, for as long as their token works.
func (e *Endpoint) watchTools(ctx context.Context, caller projections.Caller, opened func(), notify func() error) {
	changed := e.Ledger.Changed()
	listed := e.toolsOf(caller).digest()
	opened()
	for {
		select {
		case <-changed:
			time.Sleep(settleTime)
		case <-ctx.Done():
			return
		case <-e.stopping.Done():
			return
		}
		changed = e.Ledger.Changed()
		if ledger.Get(e.Ledger, func(s *projections.State) error { return s.CheckCaller(caller, time.Now()) }) != nil {
			return
		}
		current := e.toolsOf(caller).digest()
		if current != listed && notify() != nil {
			return
		}
		listed = current
	}
}
