package endpoint

import (
	"errors"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/calllog"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// An answer is judged when its call ends, and most are written at once. Two kinds wait: one in a batch, for the
// slowest of the others, and one that a site gave while its question was open, for the assistant to come back.

var errWithheld = errors.New("the caller lost access while the answer waited")

// grantedSites returns the ids of the sites that an answer to the caller can tell of now.
func (e *Endpoint) grantedSites(caller projections.Caller) (ids []string) {
	e.Ledger.View(func(s *projections.State) {
		for site := range s.Select(projections.Selector{Scope: s.ScopeOf(caller.Person.ID)}) {
			ids = append(ids, site.ID)
		}
	})
	return ids
}

// withhold returns the refusal to write in place of an answer that has waited, or nil if the caller may still hear it.
// An answer that is not from one site is taken to tell of all the sites in granted.
func (e *Endpoint) withhold(r *request, granted []string) rawjson.Value {
	call := r.answered
	if call.ID == "" {
		return nil
	}
	what := "'" + call.Tool + "'"
	if call.Site.ID != "" {
		what = "site '" + call.Site.Name + "'"
		granted = []string{call.Site.ID}
	}
	revoked := ledger.Get(e.Ledger, func(s *projections.State) *projections.Refusal { return revokedAtAny(s, r.caller, granted) })
	if revoked == nil {
		return nil
	}

	r.answered = events.Call{}
	e.Calls.Undelivered(r.caller.Cause(), call, errWithheld)
	refusal := revoked.Stopping(what)
	if call.Site.ID == "" && revoked.Cause == projections.CauseNoGrant {
		refusal.Message = "The answer of " + what + " is withheld, because your sites changed while it waited for the rest of its batch."
	}
	refusal.MayHaveRun = true
	return e.render(routedCall{}, calllog.Result{CallID: call.ID, Refusal: refusal})
}

func revokedAtAny(s *projections.State, caller projections.Caller, siteIDs []string) *projections.Refusal {
	scope := s.ScopeOf(caller.Person.ID)
	for _, id := range siteIDs {
		if !scope.Has(s.SiteByID(id)) {
			return s.Revoked(caller, id, time.Now())
		}
	}
	return s.Barred(caller, time.Now())
}
