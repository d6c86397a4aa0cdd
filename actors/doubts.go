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
	d.insist(func(ctx context.Context) error { return d.logDoubt(ctx, site, doubt) })
}

// closeUnsent ends the stream of a write that was not sent, if it has a start and no end.
// An append that fails may have been stored all the same, and the write would be pending for ever.
func (d *Doubts) closeUnsent(call string) {
	d.insist(func(ctx context.Context) error {
		story, err := d.config.Ledger.Story(ctx, call)
		if err != nil || story.Started == nil || story.Finished != nil {
			return err
		}
		finished := events.CallFinished{
			Call: story.Call, Outcome: events.Refused, Code: events.InternalError,
			Reason: "The Hub could not write its event log." + projections.NothingSent,
		}
		return d.config.Ledger.Log.Append(events.CallStream(call), story.Revision, events.Encode(events.ByHub(d.config.Run), finished))
	})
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
