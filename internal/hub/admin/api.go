// Package admin is the JSON API for administrators: who may use each route, the
// views that it shares with the console, and the way to package manage's decisions.
package admin

import (
	"crypto/ed25519"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/erasure"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/prune"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/hub/webhook"
	"sitehub/internal/hubhttp"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Prefix starts the path of every route of the API.
const Prefix = "/api/v1"

// Admin serves the API of one node.
type Admin struct {
	manage.Hub
	Actors        *actors.Operator
	Approvals     *approval.Desk
	Prunings      *prune.Service
	Erasures      *erasure.Service
	JobStore      *jobstore.Store
	Rollouts      *rollouts.Service
	LicenseIssuer ed25519.PublicKey
	Logger        *slog.Logger
	Webhooks      *webhook.Service
	// HubTools is how many of the hub's own tools a full tool list has.
	HubTools int
	// Checkpoint seals what is new and returns the checkpoint.
	Checkpoint func() (string, error)
}

// A Request is one to the API by someone who may make it.
type Request struct {
	*http.Request
	Caller projections.Caller
}

var errBehind = problem(http.StatusServiceUnavailable, "this hub node cannot read its event log")

// Handle returns a handler for the holders of admin tokens who are
// administrators, or have one of the other console roles given.
func Handle[Answer any](a *Admin, handle func(Request) (Answer, error), others ...events.ConsoleRole) http.Handler {
	return handleUpTo(a, maxBody, handle, others...)
}

func handleUpTo[Answer any](a *Admin, limit int, handle func(Request) (Answer, error), others ...events.ConsoleRole) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var answer Answer
		caller, err := a.authorizeWithBody(w, r, limit, others...)
		if err == nil {
			answer, err = handle(Request{r, caller})
		}
		Respond(a, w, answer, err)
	})
}

// authorizeWithBody reads any body and then authorizes again, because a token can be revoked while its request is held open.
func (a *Admin) authorizeWithBody(w http.ResponseWriter, r *http.Request, limit int, others ...events.ConsoleRole) (projections.Caller, error) {
	caller, err := a.Authorize(r, others...)
	if err != nil || r.ContentLength == 0 {
		return caller, err
	}
	if _, err := readBody(w, r, limit); err != nil {
		return caller, err
	}
	if a.Ledger.Refresh() != nil {
		return caller, errBehind
	}
	return a.Authorize(r, others...)
}

// Authorize returns the holder of the request's admin token, if they are an
// administrator or have one of the other console roles given.
func (a *Admin) Authorize(r *http.Request, others ...events.ConsoleRole) (projections.Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return projections.Caller{}, problem(http.StatusUnauthorized, "send an admin token in the header Authorization: Bearer …")
	}
	if err := a.Ledger.Ready(); err != nil {
		return projections.Caller{}, errBehind
	}
	return ledger.Get2(a.Ledger, func(s *projections.State) (projections.Caller, error) {
		if s.Unknown != nil { // it may have been a revocation
			return projections.Caller{}, problem(http.StatusServiceUnavailable, "this hub node takes no requests: %v", s.Unknown)
		}
		caller, err := s.Authenticate(strings.TrimSpace(token), time.Now())
		if err != nil {
			return caller, problem(http.StatusUnauthorized, "%v", err)
		}
		if caller.Access != events.AdminAccess {
			return caller, problem(http.StatusForbidden, "a %s token opens only /mcp; the API takes an admin token", caller.Access)
		}
		if role := s.PersonByID(caller.Person.ID).Console; role != events.Administrator && !slices.Contains(others, role) {
			return caller, problem(http.StatusForbidden, "%s does not have a console role that may do this", caller.Person.Name)
		}
		a.Ledger.NoteUse(caller.Token)
		return caller, nil
	})
}

// Respond writes an answer, or the error if there is one.
func Respond[Answer any](a *Admin, w http.ResponseWriter, answer Answer, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if err == nil {
		_, _ = w.Write(append(rawjson.Encode(answer), '\n')) // there is nobody left to tell
		return
	}
	failure, expected := ProblemOf(err)
	if !expected {
		a.Logger.Error("a request to the API failed", "error", err)
		failure = &hubhttp.Problem{Status: http.StatusServiceUnavailable, Message: "the hub could not do it; its log says why"}
		if errors.Is(err, ledger.ErrLog) {
			failure.Message = ledger.ErrLog.Error() + "; the hub's own log says why"
		}
	}
	if failure.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sitehub"`)
	}
	w.WriteHeader(failure.Status)
	_, _ = w.Write(append(rawjson.Encode(failure), '\n'))
}
