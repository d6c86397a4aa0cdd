package admin

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/prune"
	"sitehub/internal/rawjson"
)

// progressInterval is short enough that no proxy takes a pruning's response for dead.
const progressInterval = time.Second

// PruneRequest is the body that asks for a pruning.
type PruneRequest struct {
	Before  time.Time `json:"before"`
	Archive string    `json:"archive"` // as in the settings
}

// StartPruning begins a pruning on this node, which stops if ctx ends.
func (a *Admin) StartPruning(ctx context.Context, asked PruneRequest, by events.Cause) (<-chan prune.Status, error) {
	if asked.Before.IsZero() {
		return nil, invalid("before must be given")
	}
	// A minute allows for the asker's clock.
	if time.Until(asked.Before) > time.Minute {
		return nil, invalid("before must not be in the future, as %s is", asked.Before.UTC().Format(time.RFC3339))
	}
	if err := manage.CheckArchive(asked.Archive); err != nil {
		return nil, err
	}
	ended, err := a.Prunings.Start(ctx, asked.Before, asked.Archive, by)
	switch {
	case errors.Is(err, events.ErrCannotPrune):
		return nil, problem(http.StatusNotImplemented, "%v", err)
	case errors.Is(err, prune.ErrBusy):
		return nil, problem(http.StatusConflict, "%v", err)
	}
	return ended, err
}

// PruneRoutes returns the handlers that start a pruning and tell of the latest.
func (a *Admin) PruneRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /api/v1/prune":  Handle(a, func(r Request) (prune.Status, error) { return a.Prunings.Latest(r.Context()) }),
		"POST /api/v1/prune": http.HandlerFunc(a.servePrune),
	}
}

// servePrune answers with a line of JSON each second, until one that is not running.
func (a *Admin) servePrune(w http.ResponseWriter, r *http.Request) {
	var asked PruneRequest
	var ended <-chan prune.Status
	caller, err := a.authorizeWithBody(w, r, maxBody)
	if err == nil {
		asked, err = Body[PruneRequest](r)
	}
	if err == nil {
		ended, err = a.StartPruning(r.Context(), asked, caller.Cause())
	}
	if err != nil {
		Respond(a, w, struct{}{}, err)
		return
	}
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	for running := true; running; {
		var status prune.Status
		select {
		case status = <-ended:
			running = false
		case <-time.After(progressInterval):
			status = prune.Status{Progress: a.Prunings.Own().Progress, Before: asked.Before, Running: true}
		}
		// A write that fails ends the request's context, and so the pruning.
		_, _ = w.Write(append(rawjson.Encode(status), '\n'))
		_ = http.NewResponseController(w).Flush()
	}
}
