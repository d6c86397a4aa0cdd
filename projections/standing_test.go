package projections

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
)

func servers(healthy ...bool) func(*history, *Request) {
	return reporting(func(r *events.Report) {
		for i, works := range healthy {
			r.Servers = append(r.Servers, events.Server{Name: string(rune('a' + i)), Healthy: works})
		}
	})
}

func unapproved(tools ...string) func(*history, *Request) {
	return func(h *history, _ *Request) {
		h.given(events.Directory, events.SettingsChanged{Settings: events.Settings{ApproveToolChanges: true}})
		for _, tool := range tools {
			h.given(events.Catalog, events.ToolApprovalRevoked{ToolsetEntry: h.define(tool, tool == "read")})
		}
	}
}

func TestAStandingHasTheCauseThatACallWouldGet(t *testing.T) {
	all := append(slices.Clone(obstacles),
		obstacle{says: "every server is down", raise: servers(false, false)},
		obstacle{says: "every tool waits", raise: unapproved("read", "write")},
		obstacle{says: "no tools", raise: reporting(func(r *events.Report) { r.Toolset = "none" })},
	)
	for _, o := range all {
		h := workingHub(t)
		o.raise(h, &Request{})
		site := h.Site("east")
		if site == nil || o.cause == CauseToken {
			continue
		}
		var want Cause
		if _, refusal := h.Authorize(RequestBy(h.Person("ana"), site, noon)); refusal != nil {
			want = refusal.Cause
		}
		got := h.Survey(noon).Standing(site)
		if got.Cause != want || (got.Status == StatusReady) != (want == "") {
			t.Errorf("%s: the site stands %+v, and a call meets %q", o.says, got, want)
		}
	}
}

func TestAStandingSaysWhy(t *testing.T) {
	closed := events.TunnelClosed{Site: east, Nonce: "nonce", Reason: "it went quiet"}
	for _, c := range []struct {
		status Status
		reason string
		raise  func(*history, *Request)
	}{
		{StatusReady, "", directory()},
		{StatusReady, "approval is awaited for 1 of its 2 tools", unapproved("write")},
		{StatusAttention, "all its tools wait for approval", unapproved("read", "write")},
		{StatusAttention, "its server 'a' is not working", servers(false)},
		{StatusAttention, "its server 'b' is not working", servers(true, false)},
		{StatusAttention, "no role holds the MCP grant there", directory(events.GrantRevoked{Role: "Operators", Tag: "East"})},
		{StatusAttention, "the Hub is in a lockdown", directory(events.ConnectionsBlocked{})},
		{StatusReady, "", func(h *history, _ *Request) { // one role that is mapped is enough
			h.given(events.Directory, events.RoleCreated{Role: "Auditors"}, events.GrantGiven{Role: "Auditors", Tag: "East"})
			h.report(east, func(r *events.Report) { r.RoleMap[0].HubRole = "Operators" })
		}},
		{StatusNotConnected, "its last tunnel closed: it went quiet", atEast(closed)},
		{StatusNotConnected, "it is connecting, and has yet to report its settings", func(h *history, _ *Request) {
			h.given(events.SiteStream(east.ID), closed)
			h.openTunnel(east, "next")
		}},
		{StatusNotConnected, "its last tunnel closed: it has joined with a new key, and has not connected since", func(h *history, _ *Request) {
			h.given(events.SiteStream(east.ID), closed)
			h.given(events.Directory, events.SiteJoined{Site: east, PublicKey: []byte("new")})
		}},
	} {
		h := workingHub(t)
		c.raise(h, nil)
		if got := h.Survey(noon).Standing(h.Site("east")); got.Status != c.status || got.Reason != c.reason {
			t.Errorf("got %+v, want %s: %s", got, c.status, c.reason)
		}
	}
}

func TestASiteThatNeverRanSaysSo(t *testing.T) {
	h := newHistory(t)
	h.register(east)
	if got := h.Survey(noon).Standing(h.Site("east")); got.Status != StatusNotJoined {
		t.Errorf("before it joins, it stands %+v", got)
	}
	h.given(events.Directory, events.SiteJoined{Site: east, PublicKey: []byte("key")})
	if got := h.Survey(noon).Standing(h.Site("east")); !strings.Contains(got.Reason, "never connected") {
		t.Errorf("once it has joined, it stands %+v", got)
	}
}

func TestRemediesHaveRealNames(t *testing.T) {
	inRole := func(role string) events.Body {
		return events.PersonChanged{Person: ana, Profile: events.Profile{Role: role, Enabled: true}}
	}
	for want, raise := range map[string]func(*history, *Request){
		"`hub grant 'Night shift' East`":        directory(events.RoleCreated{Role: "Night shift"}, inRole("Night shift")),
		"`hub grant Operators 'All sites'`":     directory(events.SiteUntagged{Site: east, Tag: "East"}),
		"`hub person set --role=Operators ana`": directory(inRole("")),
		"`hub person enable ana`":               directory(events.PersonChanged{Person: ana}),
		"`hub site enable east`":                directory(events.SiteDisabled{Site: east}),
		"`hub actors resume east`":              atEast(events.SitePaused{Site: east, Until: noon.Add(1)}),
		"`hub tools show read`":                 unapproved("read", "write"),
	} {
		h := workingHub(t)
		raise(h, nil)
		reviewed := h.Review(RequestBy(h.Person("ana"), h.Site("east"), noon))
		if !slices.ContainsFunc(reviewed, func(c Condition) bool { return strings.Contains(c.Remedy, want) }) {
			t.Errorf("no remedy has %s: %+v", want, reviewed)
		}
	}
}

func BenchmarkSurveyOfTenThousandSites(b *testing.B) {
	h := workingHub(b)
	for i := range 10_000 {
		h.connect(events.Ref{ID: fmt.Sprint(i), Name: fmt.Sprintf("site-%05d", i)}, "tools", "East")
	}
	b.ReportAllocs()
	for b.Loop() {
		survey := h.Survey(noon)
		for site := range h.Sites("") {
			if survey.Standing(site).Status != StatusReady {
				b.Fatal(site.Name, " is not ready")
			}
		}
	}
}
