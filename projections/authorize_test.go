package projections

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sitehub/events"
)

// An obstacle is a change to a working hub, or to a request of it, that has one cause refuse the call.
type obstacle struct {
	cause Cause
	code  events.Code
	says  string
	raise func(*history, *Request)
}

func directory(facts ...events.Body) func(*history, *Request) {
	return func(h *history, _ *Request) { h.given(events.Directory, facts...) }
}

func atEast(facts ...events.Body) func(*history, *Request) {
	return func(h *history, _ *Request) { h.given(events.SiteStream(east.ID), facts...) }
}

func reporting(change func(*events.Report)) func(*history, *Request) {
	return func(h *history, _ *Request) { h.report(east, change) }
}

var obstacles = []obstacle{
	{CauseUnknownEvent, events.OperationRefused, "This Hub node takes no calls", func(h *history, _ *Request) {
		if err := h.Apply(&events.Event{Header: events.Header{Stream: events.Directory, Type: "Later", Version: 1}}); err != nil {
			h.t.Fatal(err)
		}
	}},
	{CauseToken, events.PermissionDenied, "the token has been revoked", func(h *history, _ *Request) {
		h.given(events.Credentials, events.TokenRevoked{Token: "token"})
	}},
	{CauseToken, events.PermissionDenied, "the token has been revoked", func(_ *history, r *Request) { r.Caller.Token = "" }},
	{CauseToken, events.PermissionDenied, "the token expired", func(_ *history, r *Request) { r.Time = noon.Add(time.Hour) }},
	{CauseToken, events.PermissionDenied, "person is disabled",
		directory(events.PersonChanged{Person: ana, Profile: events.Profile{Role: "Operators"}})},
	{CauseToken, events.PermissionDenied, "has been removed", directory(events.PersonRemoved{Person: ana})},
	{CauseLockdown, events.OperationRefused, "Site 'east' cannot be called while the Hub is in a lockdown: 1 sites",
		directory(events.LicenseInstalled{License: events.License{ID: "small"}})},
	{CauseLockdown, events.OperationRefused, "check-ins have failed", directory(events.ConnectionsBlocked{})},
	{CauseNoGrant, events.NotFound, "No site has the label 'east'", directory(events.GrantRevoked{Role: "Operators", Tag: "East"})},
	{CauseNoGrant, events.NotFound, "No site has the label 'east'", directory(events.SiteUntagged{Site: east, Tag: "East"})},
	{CauseNoGrant, events.NotFound, "No site has the label 'east'", directory(events.SiteRemoved{Site: east})},
	{CauseSiteDisabled, events.OperationRefused, "it is disabled at the Hub", directory(events.SiteDisabled{Site: east})},
	{CauseNoReport, events.OperationRefused, "it has not yet told the Hub", func(h *history, r *Request) {
		h.register(events.Ref{ID: "new-id", Name: "new"}, "East")
		r.Site = "new"
	}},
	{CauseUseHubOff, events.OperationRefused, "'Use Hub' is off", reporting(func(r *events.Report) { r.UseHub = false })},
	{CauseOldVersion, events.OperationRefused, "version does not take", reporting(func(r *events.Report) { r.VersionTakesCalls = false })},
	{CauseCallsOff, events.OperationRefused, "'Accept MCP calls", reporting(func(r *events.Report) { r.AcceptMCPCalls = false })},
	{CauseRoleNotMapped, events.OperationRefused, "'Operators' matches no", reporting(func(r *events.Report) { r.RoleMap = nil })},
	{CauseCloned, events.OperationRefused, "two connectors", func(h *history, _ *Request) {
		h.openTunnel(east, "twin")
		h.given(events.SiteStream(east.ID), events.CloneDetected{Site: east, Nonces: []string{"nonce", "twin"}})
	}},
	{CauseNoTool, events.NotFound, "has no tool named 'other'", func(_ *history, r *Request) { r.Tool = "other" }},
	{CauseNoTool, events.NotFound, "has no tool named ''", func(_ *history, r *Request) { r.Tool = "" }},
	{CauseNoTool, events.NotFound, "does not offer 'other' through the Hub: it is odd", func(h *history, r *Request) {
		h.report(east, func(r *events.Report) { r.Withheld = []events.Withheld{{Tool: "other", Reason: "it is odd"}} })
		r.Tool = "other"
	}},
	{CauseToolNotApproved, events.OperationRefused, "has not approved", func(h *history, _ *Request) {
		h.given(events.Directory, events.SettingsChanged{Settings: events.Settings{ApproveToolChanges: true}})
		h.given(events.Catalog, events.ToolApprovalRevoked{ToolsetEntry: h.define("write", false)})
	}},
	{CauseReadOnlyAccess, events.PermissionDenied, "read-only", func(_ *history, r *Request) { r.Caller.Access = events.ReadOnly }},
	{CauseOneSiteOnly, events.OperationRefused, "across a tag", func(_ *history, r *Request) { r.AmongMany = true }},
	{CauseRule, events.PermissionDenied, "'write' at site 'east': rule 1 of the role 'Operators' denies it. Ask the platform team.",
		directory(events.RulesSet{Role: "Operators", Rules: []events.Rule{{Tools: []string{"w*"}, Effect: "deny", Message: "Ask the platform team"}}})},
	{CausePaused, events.OperationRefused, "is paused", atEast(events.SitePaused{Site: east, Until: noon.Add(time.Second)})},
	{CauseNotConnected, events.OperationRefused, "is not connected", atEast(events.TunnelClosed{Site: east, Nonce: "nonce"})},
}

func writeAtEast(t *testing.T) Request {
	return Request{Call: callOf(t, "write", `{"site":"east","n":1.10}`), Site: "east", Time: noon}
}

func TestAuthorizePermitsACallThatMeetsEveryCondition(t *testing.T) {
	request := writeAtEast(t)
	request.Site = " EAST "
	permit, refusal := workingHub(t).Authorize(request)
	if refusal != nil {
		t.Fatal(refusal.Message)
	}
	if permit.Role != "Operators" || permit.Site != east || permit.Tunnel.Nonce != "nonce" || permit.Tool.Name() != "write" {
		t.Errorf("the permit is %+v", permit)
	}
	if got := string(permit.Arguments(request.Call)); got != `{"n":1.10}` {
		t.Errorf("the tool is given %s", got)
	}
}

func TestAuthorizeNamesWhatStandsInTheWay(t *testing.T) {
	for _, o := range obstacles {
		t.Run(o.says, func(t *testing.T) {
			h, request := workingHub(t), writeAtEast(t)
			o.raise(h, &request)
			_, refusal := h.Authorize(request)
			if refusal == nil || refusal.Cause != o.cause || refusal.Code != o.code || refusal.Reason == "" {
				t.Fatalf("got %+v, want the cause %q and the code %s", refusal, o.cause, o.code)
			}
			if !strings.Contains(refusal.Message, o.says) || !strings.HasSuffix(refusal.Message, NothingSent) {
				t.Errorf("the message is %q", refusal.Message)
			}
		})
	}
}

func TestEveryViewOfAccessAgreesWithAuthorize(t *testing.T) {
	endsACallUnderWay := []Cause{CauseUnknownEvent, CauseToken, CauseNoGrant}
	for _, o := range obstacles {
		t.Run(o.says, func(t *testing.T) {
			h, request := workingHub(t), writeAtEast(t)
			o.raise(h, &request)
			_, refusal := h.Authorize(request)

			revoked := h.Revoked(request.Caller, east.ID, request.Time)
			if (revoked != nil) != slices.Contains(endsACallUnderWay, o.cause) {
				t.Errorf("a call under way gets %+v", revoked)
			}
			if h.Site(request.Site) == nil || h.PersonByID(ana.ID) == nil {
				return
			}
			reviewed := h.Review(request)
			unmet := reviewed[slices.IndexFunc(reviewed, func(c Condition) bool { return !c.Met })]
			if unmet.Cause != o.cause || unmet.Reason != refusal.Reason || unmet.Remedy == "" {
				t.Errorf("the first unmet condition is %+v, and the refusal %+v", unmet, refusal)
			}
			page, _ := h.ListSites(ana.ID, SiteQuery{Query: request.Site})
			if len(page.Sites) > 0 && page.Sites[0].TakesMCPCalls == strings.Contains(refusal.Message, "does not take this call") {
				t.Errorf("list_sites gives %+v, and the refusal is %q", page.Sites[0], refusal.Message)
			}
		})
	}
}

func TestASiteWithoutTheGrantLooksLikeNoSite(t *testing.T) {
	for _, o := range obstacles {
		hidden, absent := workingHub(t), workingHub(t)
		request := writeAtEast(t)
		o.raise(hidden, &request)
		o.raise(absent, new(writeAtEast(t)))
		if o.cause == CauseLockdown || hidden.Site(request.Site) == nil {
			continue // a lockdown counts the sites
		}
		site := hidden.Site(request.Site).Ref
		hidden.given(events.Directory, events.SiteUntagged{Site: site, Tag: "East"})
		absent.given(events.Directory, events.SiteRemoved{Site: site})

		permit, got := hidden.Authorize(request)
		_, want := absent.Authorize(request)
		if got.Message != want.Message || got.Code != want.Code || permit.Tunnel.Nonce != "" {
			t.Errorf("%s: a hidden site gets %+v, and no site %+v", o.says, got, want)
		}
	}
}

func TestACallGoesOnOnlyUnderTheRoleThatItWasLoggedWith(t *testing.T) {
	h, request := workingHub(t), writeAtEast(t)
	permit, _ := h.Authorize(request)
	if refusal := permit.Renews(permit); refusal != nil {
		t.Fatal(refusal.Message)
	}
	h.given(events.Directory,
		events.RoleCreated{Role: "Viewers"},
		events.GrantGiven{Role: "Viewers", Tag: AllSites},
		events.PersonChanged{Person: ana, Profile: events.Profile{Role: "Viewers", Enabled: true}},
	)
	again, _ := h.Authorize(request)
	if refusal := again.Renews(permit); refusal == nil || refusal.Cause != CauseRoleChanged {
		t.Errorf("got %+v", refusal)
	}
}

func TestExplainListsOnlyWhatConcernsAPersonAndASite(t *testing.T) {
	h := workingHub(t)
	var causes []Cause
	for _, condition := range h.Explain(h.Person("ana"), h.Site("east")) {
		causes = append(causes, condition.Cause)
	}
	want := []Cause{
		CausePersonDisabled, CauseAccessEnded, CauseLockdown, CauseNoGrant, CauseSiteDisabled, CauseNoReport, CauseUseHubOff,
		CauseOldVersion, CauseCallsOff, CauseNoRole, CauseRoleNotMapped, CauseCloned,
		CauseServersDown, CauseNoTool, CauseToolNotApproved, CauseNotConnected,
	}
	if !slices.Equal(causes, want) || !h.Site("east").NotPaused(noon).Met {
		t.Errorf("got %q", causes)
	}
}

func TestPlansOfTagCallsAndJobs(t *testing.T) {
	h := workingHub(t)
	h.given(events.Directory, events.TagCreated{Tag: "West"})
	h.connect(events.Ref{ID: "w", Name: "west"}, "tools", "West")
	h.register(events.Ref{ID: "b", Name: "both"}, "East", "West")
	for _, c := range []struct{ tool, arguments, tag, want string }{
		{"read", `{}`, "all SITES", "both east"},
		{"read", `{}`, " west ", "both"},
		{"read", `{}`, "North", "not_found"},
		{"other", `{}`, "East", "not_found"},
		{"write", `{}`, "East", "validation_failed"},
		{"read", `{"site":"east"}`, "East", "validation_failed"},
	} {
		plan, refusal := h.PlanJob(callOf(t, c.tool, c.arguments), c.tag, h.Tools(h.Role("Operators")), noon)
		var got []string
		for _, site := range plan.Sites {
			got = append(got, site.Label)
		}
		if refusal != nil {
			got = append(got, string(refusal.Code))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}

	caller := callOf(t, "read", `{}`).Caller
	if plan, _ := h.PlanTag(caller, "East", "c", noon); len(plan.Sites) != 1 || plan.Sites[0].Label != "east" {
		t.Errorf("from c: got %+v", plan.Sites)
	}
	h.given(events.Directory, events.ConnectionsBlocked{})
	if _, refusal := h.PlanTag(caller, "East", "", noon); refusal == nil || !strings.HasPrefix(refusal.Message, "Tag 'East' cannot be called") {
		t.Errorf("in a lockdown: got %+v", refusal)
	}
}

func TestASiteIsExpectedBackByCauseAndNotByWords(t *testing.T) {
	for want, closings := range map[bool][]events.TunnelClosed{
		true:  {{Cause: events.NodeEnded, Reason: "reworded"}, {Reason: "the Hub node is stopping"}},
		false: {{Cause: events.TunnelEnded, Reason: "the Hub node dislikes it"}, {Reason: "an operator dropped it"}},
	} {
		for _, closed := range closings {
			h := workingHub(t)
			closed.Site = east
			closed.Nonce = "nonce"
			h.given(events.SiteStream(east.ID), closed)
			if got := h.Site("east").Returning(); got != want {
				t.Errorf("after %+v, Returning is %t", closed, got)
			}
		}
	}
}
