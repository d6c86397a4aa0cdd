package admin

import (
	"context"
	"errors"
	"net/http"

	"sitehub/events"
	"sitehub/internal/audit"
)

// Feed serves pages of the log to auditors and administrators. Requests stop waiting once draining ends.
func (a *Admin) Feed(draining context.Context) http.Handler {
	return Handle(a, func(r Request) (audit.WirePage, error) {
		request, err := audit.ParsePageRequest(r.URL.RawQuery)
		if err != nil {
			return audit.WirePage{}, invalid("%v", err)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(draining, cancel)()

		page, err := audit.ReadPage(ctx, a.Ledger.Store, request)
		if ctx.Err() != nil {
			return audit.WirePage{}, problem(http.StatusServiceUnavailable, "this hub node is stopping; ask again with the same cursor")
		}
		if err != nil {
			return audit.WirePage{}, feedProblem(err)
		}
		// The token may have been revoked during the wait.
		if a.Ledger.Refresh() != nil {
			return audit.WirePage{}, errBehind
		}
		if _, err := a.Authorize(r.Request, events.Auditor); err != nil {
			return audit.WirePage{}, err
		}
		wire, err := page.Wire()
		return wire, feedProblem(err)
	}, events.Auditor)
}

func feedProblem(err error) error {
	_, damaged := errors.AsType[audit.Finding](err)
	switch {
	case damaged:
		return problem(http.StatusConflict, "%v", err)
	case errors.Is(err, audit.ErrNoCursor):
		return invalid("%v", err)
	case errors.Is(err, audit.ErrCursorGone):
		return problem(http.StatusGone, "%v", err)
	}
	return err
}
