package projections

import (
	"cmp"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

// Request asks whether a call may go to one site at a moment.
type Request struct {
	// Call may leave out the tool, to ask whether the site takes the person's calls at all.
	Call
	Site string // its label
	Time time.Time
	// AmongMany marks one site's part of a tag call or job.
	AmongMany bool
	// AnyToken asks about the person, whatever token they would use.
	AnyToken bool
	// ApprovedAs is the Hub role of a second person who has approved this very call.
	ApprovedAs string
}

// RequestBy asks whether a person could call a site at a moment, with any token and any tool.
func RequestBy(person *Person, site *Site, at time.Time) Request {
	caller := Caller{Person: person.Ref, Access: events.ReadWrite}
	return Request{Call: Call{Caller: caller}, Site: site.Name, Time: at, AnyToken: true}
}

// Permit is the hub's leave for one call to go to one site. After a refusal it
// holds as much as was found.
type Permit struct {
	Role        string
	Site        events.Ref
	DisplayName string
	Tool        Tool
	Tunnel      events.Tunnel
	Settings    events.Settings
	Revision    int64 // of the directory
	Ruling      Ruling
	// Approval is the call's, if a rule asks for it and it holds.
	Approval events.Approval
}

// Arguments returns what the tool itself is to be given.
func (p *Permit) Arguments(call Call) rawjson.Value {
	return p.Tool.definition.SiteArguments(call.Arguments).JSON()
}

// Authorize decides whether a call may go to a site, judging it by that site's
// own definition of the tool. Every other answer about access in this file
// judges by the same table of conditions.
func (s *State) Authorize(request Request) (Permit, *Refusal) {
	return s.BeginAuthorize(request).Finish()
}

// An Authorization is Authorize with only the role's rules left to judge. It does not refer to the State.
type Authorization struct {
	permit   Permit
	approval events.Approval // that holds at the site
	rules    *ruleCheck      // nil if they have no say
	refusal  *Refusal        // unless the rules refuse first
}

// BeginAuthorize is the part of Authorize that reads the state.
func (s *State) BeginAuthorize(request Request) Authorization {
	j := s.judgment(request)
	permit := Permit{Site: s.SiteRef(request.Site), Settings: s.Settings, Revision: s.Revision(events.Directory)}
	if role := s.RoleOf(request.Caller.Person.ID); role != nil {
		permit.Role = role.Name
	}

	if refusal := j.firstRefusal(aboutCaller | aboutHub | aboutGrant); refusal != nil {
		return Authorization{permit: permit, refusal: refusal}
	}
	permit.DisplayName = j.site.DisplayName

	if refusal := j.firstRefusal(aboutSite); refusal != nil {
		return Authorization{permit: permit, refusal: refusal}
	}
	tunnel, _ := j.site.Tunnel()
	permit.Tunnel = tunnel.Tunnel
	permit.Tool = j.tool

	if refusal := j.firstRefusal(aboutOffer | aboutTool); refusal != nil {
		return Authorization{permit: permit, refusal: refusal}
	}
	var approval events.Approval
	if role := j.approvedAs(); role != "" {
		j.ApprovedAs = role
		approval = j.Approved.Approval
	}
	return Authorization{permit: permit, approval: approval, rules: j.ruleCheck(), refusal: j.firstRefusal(aboutTunnel)}
}

// Finish judges the rules.
func (a Authorization) Finish() (Permit, *Refusal) {
	if a.rules == nil {
		return a.permit, a.refusal
	}
	ruling, refusal := a.rules.judge()
	a.permit.Ruling = ruling
	if refusal == nil && ruling.Approvers != "" {
		a.permit.Approval = a.approval
	}
	return a.permit, cmp.Or(refusal, a.refusal)
}

// Renews checks a call's permit, given again before its next statement, against
// the one that it was logged under. It goes on only as that role and to that site.
func (p *Permit) Renews(held Permit) *Refusal {
	if p.Site == held.Site && p.Role == held.Role {
		return nil
	}
	refusal := Unsent(events.OperationRefused, "The person's role changed during the call to site '%s'.", held.Site.Name)
	return refusal.because(CauseRoleChanged, "the person's role changed")
}

// Revoked returns why a caller may no longer hear from the site with an
// identifier, or nil. It is the part of Authorize that also ends a call under way.
func (s *State) Revoked(caller Caller, siteID string, now time.Time) *Refusal {
	j := s.judgment(Request{Call: Call{Caller: caller}, Time: now})
	j.site = s.SiteByID(siteID)
	return j.firstRefusal(aboutCaller | aboutGrant)
}

// Barred returns why a caller may no longer hear from any site, or nil.
func (s *State) Barred(caller Caller, now time.Time) *Refusal {
	j := s.judgment(Request{Call: Call{Caller: caller}, Time: now})
	return j.firstRefusal(aboutCaller)
}

// mayCallMany is the part of Authorize that needs no site. what names the sites, such as "Tag 'East'".
func (s *State) mayCallMany(caller Caller, what string, now time.Time) *Refusal {
	j := s.judgment(Request{Call: Call{Caller: caller}, Time: now})
	j.what = what
	return j.firstRefusal(aboutCaller | aboutHub)
}

// Reason returns why the site does not take calls from a person with this Hub
// role, or "" if it does as far as the hub knows. list_sites gives it.
func (s *Site) Reason(role string) string {
	j := judgment{site: s, roleName: role}
	if refusal := j.firstRefusal(aboutSite); refusal != nil {
		return refusal.Reason
	}
	return ""
}

// Condition is one thing that a call needs.
type Condition struct {
	Condition string `json:"condition"`
	Met       bool   `json:"met"`
	Reason    string `json:"reason,omitzero"`
	Remedy    string `json:"remedy,omitzero"`
	Rule      string `json:"rule,omitzero"` // the one that decides, for a condition about rules
	// Cause tells the conditions apart, whatever their words.
	Cause Cause `json:"-"`
}

// Review is Authorize for a person who wants to know why: it lists every
// condition, met or not. The request's person and site must exist.
func (s *State) Review(request Request) []Condition {
	j := s.judgment(request)
	var reviewed []Condition
	for _, c := range conditions {
		if j.concerns(&c) {
			reviewed = append(reviewed, j.review(c))
		}
	}
	return reviewed
}

// A judgment is a request, and what the state holds under the names in it.
type judgment struct {
	Request
	state    *State
	what     string // how a refusal names the call's sites, if it has several
	person   *Person
	role     *Role
	roleName string
	site     *Site
	tool     Tool
	hasTool  bool

	waitingByToolset map[string]int // spares a Survey from counting again; may be nil
}

func (s *State) judgment(request Request) *judgment {
	j := &judgment{Request: request, state: s, person: s.PersonByID(request.Caller.Person.ID), site: s.Site(request.Site)}
	if j.person != nil {
		j.role = s.Role(j.person.Role)
		j.roleName = j.person.Role
	}
	j.tool, j.hasTool = s.toolsOf(j.site)[request.Tool]
	return j
}

// concerns reports whether the request says enough for a condition to apply to it.
func (j *judgment) concerns(c *condition) bool {
	switch {
	case c.cause == CauseToken:
		return !j.AnyToken
	case c.cause == CauseUnknownEvent:
		return j.state.Unknown != nil // it is no condition that people can plan for
	case c.cause == CauseOldForRollouts, c.cause == CauseRolloutsOff:
		return j.Rollout != nil
	case c.cause == CauseDefinitionChanged:
		return j.Rollout != nil && j.Rollout.Definition != "" && j.hasTool
	case c.cause == CauseNoLongCalls:
		return time.Duration(j.TimeoutSeconds)*time.Second > statement.ShortCall
	case c.about == aboutOffer:
		return j.Tool == "" && j.AnyToken
	case c.cause == CauseNotARead:
		return j.OnlyReads && j.hasTool
	case c.cause == CauseNoTool:
		return j.Tool != "" || !j.AnyToken
	case c.cause == CauseGivenTwice:
		return j.hasTool && j.tool.definition.GivenTwice(j.Arguments) != ""
	case c.about == aboutRules:
		return j.ruleCheck() != nil
	case c.about == aboutTool:
		return j.hasTool
	}
	return true
}

func (j *judgment) firstRefusal(about subject) *Refusal {
	for i := range conditions {
		c := &conditions[i]
		if c.about&about == 0 || !j.concerns(c) {
			continue
		}
		if refusal := c.check(j); refusal != nil {
			refusal.Cause = c.cause
			return refusal
		}
	}
	return nil
}

func (j *judgment) review(c condition) Condition {
	reviewed := Condition{Condition: c.name, Cause: c.cause}
	if c.needsReport && j.site.Report == nil {
		reviewed.Reason = "not known until the site reports"
		return reviewed
	}
	refusal := c.check(j)
	if refusal == nil {
		reviewed.Met = true
		return reviewed
	}
	reviewed.Reason = refusal.Reason
	if refusal.Detail != "" {
		reviewed.Reason += ": " + refusal.Detail
	}
	reviewed.Remedy = c.remedy(j)
	return reviewed
}
