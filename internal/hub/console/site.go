package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

type siteView struct {
	admin.SiteView
	Status    status
	Why       string
	Paused    bool
	OtherTags []string
	Tunnels   []projections.Tunnel
	Report    *events.Report
	Tools     []projections.Tool // those that can be called
	Waiting   []projections.Tool // for approval
	Roles     []roleAtSite
	Doubts    int

	Chart   chart
	Recent  []finishedCall
	History []pastTunnel
}

// roleAtSite is a Hub role that holds the MCP grant at a site.
type roleAtSite struct{ Name, Tag, SiteRole string }

type pastTunnel struct {
	events.Tunnel
	Opened, Closed time.Time
	Open           bool
	Lost           bool // with its node, so Closed is only when that was noticed
	Reason         string
	Bytes          int64
}

// Lasted is how long a tunnel that has closed was open.
func (t pastTunnel) Lasted() time.Duration { return t.Closed.Sub(t.Opened) }

func (c *Console) site(v visit) (siteView, error) {
	view, err := ledger.Get2(c.ledger, func(s *projections.State) (siteView, error) { return viewSite(s, v.PathValue("label")) })
	if err != nil {
		return view, err
	}
	view.Chart, view.Recent = c.activity.ofSite(view.SiteIdentifier)
	view.History, err = c.tunnelHistory(v.Context(), view.SiteIdentifier, view.Tunnels)
	return view, err
}

func viewSite(s *projections.State, label string) (siteView, error) {
	site, now := s.Site(label), time.Now()
	if site == nil {
		return siteView{}, missing("site", label)
	}
	view := siteView{
		SiteView: admin.ViewSite(s.Survey(now), site), Paused: now.Before(site.PausedUntil), Tunnels: site.Tunnels, Report: s.ReportOf(site),
		OtherTags: slices.DeleteFunc(s.Tags(), site.Carries), Doubts: len(site.Doubts),
	}
	view.Status, view.Why = statusOf(view.Standing, site)
	for _, tool := range s.ToolsAt(site) {
		if s.AwaitsApproval(tool) {
			view.Waiting = append(view.Waiting, tool)
		} else {
			view.Tools = append(view.Tools, tool)
		}
	}
	for _, role := range s.Roles() {
		if grant, holds := role.GrantAt(site); holds {
			view.Roles = append(view.Roles, roleAtSite{role.Name, grant.Tag, site.SiteRole(role.Name)})
		}
	}
	return view, nil
}

const historyEvents, historyRows = 200, 15

// tunnelHistory returns the site's latest tunnels, newest first.
func (c *Console) tunnelHistory(ctx context.Context, siteID string, open []projections.Tunnel) ([]pastTunnel, error) {
	stream := events.SiteStream(siteID)
	last, err := c.ledger.Store.Last(ctx, stream)
	if err != nil {
		return nil, err
	}
	var history []pastTunnel
	for event, err := range c.ledger.Store.ReadStream(ctx, stream, max(0, last.Revision-historyEvents)) {
		if err != nil {
			return nil, err
		}
		switch body, _ := event.Decode(); e := body.(type) {
		case events.TunnelOpened:
			isOpen := slices.ContainsFunc(open, func(t projections.Tunnel) bool { return t.Nonce == e.Tunnel.Nonce })
			history = append(history, pastTunnel{Tunnel: e.Tunnel, Opened: event.Time, Open: isOpen})
		case events.TunnelClosed:
			if i := slices.IndexFunc(history, func(t pastTunnel) bool { return t.Nonce == e.Nonce }); i >= 0 {
				t := &history[i]
				t.Open, t.Closed, t.Reason, t.Bytes = false, event.Time, e.Reason, e.Received+e.Sent
			}
		}
	}
	slices.Reverse(history)
	history = history[:min(len(history), historyRows)]
	return history, c.closeWithTheirRuns(ctx, history)
}

// closeWithTheirRuns completes the tunnels that the end of a run closed, which have no event of their own.
func (c *Console) closeWithTheirRuns(ctx context.Context, history []pastTunnel) error {
	unexplained := func(t pastTunnel) bool { return !t.Open && t.Closed.IsZero() }
	if !slices.ContainsFunc(history, unexplained) {
		return nil
	}
	oldest := history[len(history)-1].Opened
	for event, err := range c.ledger.Store.Read(ctx, events.Query{Categories: []string{events.Nodes}, Backward: true}) {
		if err != nil || event.Time.Add(clockSlack).Before(oldest) {
			return err
		}
		body, _ := event.Decode() // what this release cannot read ends no run
		stopped, _ := body.(events.RunStopped)
		lost, isLoss := body.(events.RunLost)
		for i := range history {
			t := &history[i]
			if !unexplained(*t) || t.Run != cmp.Or(stopped.Run, lost.Run) {
				continue
			}
			t.Closed = event.Time
			t.Lost = isLoss
			t.Reason = "the Hub node stopped"
			if isLoss {
				t.Reason = "the Hub node was lost"
			}
		}
	}
	return nil
}
