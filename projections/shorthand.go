package projections

import (
	"slices"
	"time"
)

// Shorter ways to ask Authorize and Review, which released programs use.

// MayCall is Authorize, with the request spelled out.
func (s *State) MayCall(call Call, label string, acrossTag bool, now time.Time) (Permit, *Refusal) {
	return s.Authorize(Request{Call: call, Site: label, AmongMany: acrossTag, Time: now})
}

// Holds reports whether the caller still has both their token and the MCP grant at a site.
func (s *State) Holds(caller Caller, siteID string, now time.Time) bool {
	return s.Revoked(caller, siteID, now) == nil
}

// Explain is Review without the one condition that depends on the time, which NotPaused gives.
func (s *State) Explain(person *Person, site *Site) []Condition {
	reviewed := s.Review(RequestBy(person, site, time.Time{}))
	return slices.DeleteFunc(reviewed, func(c Condition) bool { return c.Cause == CausePaused })
}

// NotPaused is the one condition of a call that depends on the time.
func (s *Site) NotPaused(now time.Time) Condition {
	paused := slices.IndexFunc(conditions, func(c condition) bool { return c.cause == CausePaused })
	j := judgment{Request: Request{Time: now}, site: s}
	return j.review(conditions[paused])
}
