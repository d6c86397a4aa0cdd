package actors

import (
	"context"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Doubts follows up the writes whose fate is not known, until a receipt settles them.
type Doubts struct {
	*host
	sites *Sites
}

func (d *Doubts) endDoubt(site events.Ref, call string) error {
	if !ledger.Get(d.config.Ledger, func(state *projections.State) bool {
		found := state.SiteByID(site.ID)
		return found != nil && slices.ContainsFunc(found.Doubts, func(doubt events.Doubt) bool { return doubt.Call == call })
	}) {
		return nil
	}
	return d.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(d.config.Run), events.DoubtEnded{Site: site, Call: call})
}

// raiseDoubt has the site asked about a call, now or when it next connects.
func (d *Doubts) raiseDoubt(site events.Ref, doubt events.Doubt) {
	d.background(func() { d.retry(func() error { return d.logDoubt(d.ctx, site, doubt) }) })
}

func (d *Doubts) logDoubt(ctx context.Context, site events.Ref, doubt events.Doubt) error {
	if err := d.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(d.config.Run), events.DoubtRaised{Site: site, Doubt: doubt}); err != nil {
		return err
	}
	// The receipt may have come in the meantime.
	story, err := d.config.Ledger.Story(ctx, doubt.Call)
	if err != nil {
		return err
	}
	if story.Settled != nil {
		return d.endDoubt(site, doubt.Call)
	}
	if open, connected := ledger.Get2(d.config.Ledger, func(state *projections.State) (projections.Tunnel, bool) {
		if site := state.SiteByID(site.ID); site != nil && len(site.Tunnels) > 0 {
			return site.Tunnels[len(site.Tunnels)-1], true
		}
		return projections.Tunnel{}, false
	}); connected {
		d.sites.post(site, open.Tunnel, inquiry(doubt))
	}
	return nil
}

func inquiry(doubt events.Doubt) tunnel.Inquiry {
	return tunnel.Inquiry{Call: doubt.Call, Nonce: doubt.Nonce, SentAt: doubt.SentAt}
}
