package prune

import (
	"slices"

	"sitehub/events"
	"sitehub/projections"
)

// siteNeeds works out which events of the site streams the state rests on. A fold without
// any of the others, or without just the earliest of them, comes to the same state.
//
// A report on a site's only tunnel is a fresh start: it replaces all that earlier reports said.
// So a site needs its last such report and all after it, the opening and closing of tunnels from
// the one before that report's, its open doubts, and its last pause.
type siteNeeds struct {
	state *projections.State
	sites map[string]*siteTrail // by stream
	// Turning approveToolChanges on approves what sites had reported at that moment. So all that
	// was needed then is pinned for good, and the closing of any tunnel whose opening is.
	pinned        map[int64]bool
	pinnedTunnels map[string]bool
}

type siteTrail struct {
	id     string
	needed []siteEvent
	head   int64 // the stream's next append follows it
	// current is the opening of the tunnel of the last fresh start, and previous that of the one before.
	current, previous int64
}

type siteEvent struct {
	number int64
	kind   string
	about  string // a tunnel's nonce, or the call of a doubt
}

// The types of events that the rules name.
const (
	opened   = "TunnelOpened"
	closed   = "TunnelClosed"
	cloned   = "CloneDetected"
	reported = "SettingsReported"
	health   = "HealthReported"
	held     = "ReportHeld"
	doubted  = "DoubtRaised"
)

func newSiteNeeds() *siteNeeds {
	return &siteNeeds{
		state: projections.NewState(), sites: map[string]*siteTrail{},
		pinned: map[int64]bool{}, pinnedTunnels: map[string]bool{},
	}
}

// take is given the events of the directory, the nodes and the sites.
func (n *siteNeeds) take(event *events.Event) error {
	approving := n.state.Settings.ApproveToolChanges
	if err := n.state.Apply(event); err != nil {
		return err
	}
	if n.state.Settings.ApproveToolChanges && !approving {
		n.pin()
	}
	if events.Category(event.Stream) != events.SiteCategory {
		return n.state.Unknown
	}
	body, err := event.Decode()
	if err != nil {
		return err
	}
	trail := n.sites[event.Stream]
	if trail == nil {
		trail = &siteTrail{id: event.Stream[len(events.SiteStream("")):]}
		n.sites[event.Stream] = trail
	}
	trail.head = int64(event.Position)
	if closing, ok := body.(events.TunnelClosed); ok && n.pinnedTunnels[closing.Nonce] {
		n.pinned[trail.head] = true
	}
	trail.take(siteEvent{number: trail.head, kind: event.Type}, body, n.state.SiteByID(trail.id))
	return nil
}

func (n *siteNeeds) pin() {
	for _, trail := range n.sites {
		for _, e := range trail.needed {
			if e.kind != doubted {
				n.pinned[e.number] = true
			}
			if e.kind == opened {
				n.pinnedTunnels[e.about] = true
			}
		}
	}
}

// take notes an event that has just been applied to site, which is nil once it has been removed.
func (t *siteTrail) take(next siteEvent, body events.Body, site *projections.Site) {
	switch e := body.(type) {
	case events.TunnelOpened:
		next.about = e.Tunnel.Nonce
	case events.TunnelClosed:
		next.about = e.Nonce
	case events.CloneDetected:
	case events.ReportHeld:
		next.about = e.Nonce
	case events.SettingsReported:
		if isOnlyTunnel(site, e.Nonce) {
			t.startAfresh(e.Nonce)
		}
	case events.HealthReported:
		next.about = e.Nonce
		if isOnlyTunnel(site, e.Nonce) {
			t.drop(func(old siteEvent) bool { return old.kind == health && old.about == e.Nonce })
		}
	case events.DoubtRaised:
		next.about = e.Doubt.Call
	case events.DoubtEnded:
		t.drop(func(old siteEvent) bool { return old.kind == doubted && old.about == e.Call })
		return
	case events.ToolsChanged, events.ReceiptUnmatched:
		return // they leave nothing in the state
	default: // such as a pause, where the last one counts
		t.drop(func(old siteEvent) bool { return old.kind == next.kind })
	}
	t.needed = append(t.needed, next)
}

func isOnlyTunnel(site *projections.Site, nonce string) bool {
	return site != nil && len(site.Tunnels) == 1 && site.Tunnels[0].Nonce == nonce
}

func (t *siteTrail) startAfresh(nonce string) {
	var lastHeld int64
	for _, e := range t.needed {
		switch {
		case e.about != nonce:
		case e.kind == opened && e.number > t.current:
			t.previous, t.current = t.current, e.number
		case e.kind == held:
			lastHeld = e.number
		}
	}
	t.drop(func(old siteEvent) bool {
		switch old.kind {
		case opened, closed, cloned:
			return old.number < t.previous // how the last tunnel closed is part of the state
		case held:
			return old.number != lastHeld
		}
		return old.kind == reported || old.kind == health
	})
}

func (t *siteTrail) drop(which func(siteEvent) bool) { t.needed = slices.DeleteFunc(t.needed, which) }

// addTo has a plan keep the events that are needed, and the calls that are in doubt.
func (n *siteNeeds) addTo(p *plan) {
	for number := range n.pinned {
		p.keptEvents[number] = true
	}
	for _, trail := range n.sites {
		p.keptEvents[trail.head] = true
		if n.state.SiteByID(trail.id) == nil {
			continue
		}
		for _, e := range trail.needed {
			p.keptEvents[e.number] = true
			if e.kind == doubted {
				p.keptStreams[events.CallStream(e.about)] = true
			}
		}
	}
}
