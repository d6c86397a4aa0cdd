package projections

import (
	"fmt"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
)

func TestARolloutsCallIsJudgedWhenItIsSent(t *testing.T) {
	accepting := func(toolset string) func(*events.Report) {
		return func(r *events.Report) {
			r.AcceptRollouts = true
			r.Toolset = toolset
		}
	}
	offering := func(tool func(*history) events.ToolsetEntry) func(*history, *Request) {
		return func(h *history, _ *Request) {
			h.defineToolset("later", tool(h))
			h.report(east, accepting("later"))
		}
	}
	for name, c := range map[string]struct {
		raise func(*history, *Request)
		want  Cause
	}{
		"nothing has changed":        {directory(), ""},
		"the site has opted out":     {reporting(func(*events.Report) {}), CauseRolloutsOff},
		"the grant has gone":         {directory(events.GrantRevoked{Role: "Operators", Tag: "East"}), CauseNoGrant},
		"the hub is in a lockdown":   {directory(events.ConnectionsBlocked{}), CauseLockdown},
		"the token has expired":      {func(_ *history, r *Request) { r.Time = noon.Add(time.Hour) }, CauseToken},
		"the tool is another by now": {func(_ *history, r *Request) { r.Rollout.Definition = "earlier" }, CauseDefinitionChanged},
		"a new rule denies it": {
			directory(events.RulesSet{Role: "Operators", Rules: []events.Rule{{Tools: []string{"write"}, Effect: "deny"}}}), CauseRule,
		},
		"its server now asks": {offering(func(h *history) events.ToolsetEntry {
			tool := h.define("write", false)
			tool.Asks = true
			return tool
		}), CauseOneSiteOnly},
		"an older connector has taken over": {func(h *history, _ *Request) {
			h.given(events.SiteStream(east.ID), events.TunnelClosed{Site: east, Nonce: "nonce"})
			h.openTunnel(east, "nonce")
			h.report(east, accepting("tools"))
		}, CauseOldForRollouts},
	} {
		h := workingHub(t)
		capable := events.Tunnel{Nonce: "nonce", Run: "run", KeyDigest: statement.Digest(nil), Capabilities: tunnel.Capabilities}
		h.given(events.SiteStream(east.ID), events.TunnelClosed{Site: east, Nonce: "nonce"}, events.TunnelOpened{Site: east, Tunnel: capable})
		h.report(east, accepting("tools"))
		request := writeAtEast(t)
		request.AmongMany = true
		request.Rollout = &InRollout{Definition: h.toolsOf(h.Site("east"))["write"].Definition}
		c.raise(h, &request)

		_, refusal := h.Authorize(request)
		if (refusal == nil) != (c.want == "") || refusal != nil && refusal.Cause != c.want {
			t.Errorf("%s: got %+v, want the cause %q", name, refusal, c.want)
		}
	}
}

func (h *history) planRollout(id string, sites int) events.OfRollout {
	of := events.OfRollout{Call: events.Call{ID: id, Person: ana}}
	h.Rollouts.Apply(events.RolloutSitesListed{OfRollout: of, Sites: make([]events.PlannedSite, sites)}, h.clock)
	h.Rollouts.Apply(events.RolloutPlanned{OfRollout: of}, h.clock)
	return of
}

func TestEndedRolloutsLeaveTheState(t *testing.T) {
	for _, c := range []struct{ rollouts, sites, kept int }{
		{maxRememberedRollouts + 5, 1, maxRememberedRollouts},
		{4, maxRememberedSites / 2, 2},
	} {
		h := newHistory(t)
		h.planRollout("unfinished", 1)
		for number := range c.rollouts {
			h.given(events.Rollouts, events.RolloutEnded{OfRollout: h.planRollout(fmt.Sprint(number), c.sites), State: events.JobDone})
		}
		for _, after := range []struct {
			time time.Duration
			kept int
		}{{time.Hour, c.kept}, {rolloutMemory, 0}} {
			h.clock = h.clock.Add(after.time)
			h.given(events.Directory, events.TagCreated{Tag: after.time.String()})
			if kept := h.Rollouts.CountByState()[events.JobDone]; kept != after.kept || h.Rollouts.Find("unfinished") == nil {
				t.Errorf("%v after %d rollouts of %d sites, %d are kept, not %d", after.time, c.rollouts, c.sites, kept, after.kept)
			}
		}
		if len(h.Rollouts.byID) != 1 || len(h.Rollouts.starts) != 0 {
			t.Errorf("%d rollouts and %d starts are left", len(h.Rollouts.byID), len(h.Rollouts.starts))
		}
	}
}

func TestTheDailyLimitCountsRolloutsThatAreForgotten(t *testing.T) {
	h := newHistory(t)
	for number := range maxDailyRolloutsPerPerson {
		h.given(events.Rollouts, events.RolloutEnded{OfRollout: h.planRollout(fmt.Sprint(number), 1200), State: events.JobDone})
	}
	if h.Rollouts.Find("0") != nil || h.Rollouts.RoomFor(ana.ID, noon) == nil {
		t.Error("the first is remembered, or there is room for another")
	}
	if refusal := h.Rollouts.RoomFor(ana.ID, noon.Add(24*time.Hour)); refusal != nil {
		t.Error(refusal.Message)
	}
}
