package actors

import (
	"context"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

func (s *System) endDoubt(site events.Ref, call string) error {
	if !ledger.Get(s.config.Ledger, func(state *projections.State) bool {
		found := state.SiteByID(site.ID)
		return found != nil && slices.ContainsFunc(found.Doubts, func(d events.Doubt) bool { return d.Call == call })
	}) {
		return nil
	}
	return s.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(s.config.Run), events.DoubtEnded{Site: site, Call: call})
}

// raiseDoubt has the site asked about a call, now or when it next connects.
func (s *System) raiseDoubt(site events.Ref, doubt events.Doubt) {
	s.background(func() { s.insist(func() error { return s.logDoubt(s.ctx, site, doubt) }) })
}

func (s *System) logDoubt(ctx context.Context, site events.Ref, doubt events.Doubt) error {
	if err := s.config.Ledger.Record(events.SiteStream(site.ID), events.ByHub(s.config.Run), events.DoubtRaised{Site: site, Doubt: doubt}); err != nil {
		return err
	}
	// The receipt may have come in the meantime.
	story, err := s.config.Ledger.Story(ctx, doubt.Call)
	if err != nil {
		return err
	}
	if story.Settled != nil {
		return s.endDoubt(site, doubt.Call)
	}
	if open, connected := ledger.Get2(s.config.Ledger, func(state *projections.State) (projections.Tunnel, bool) {
		if site := state.SiteByID(site.ID); site != nil && len(site.Tunnels) > 0 {
			return site.Tunnels[len(site.Tunnels)-1], true
		}
		return projections.Tunnel{}, false
	}); connected {
		s.post(site, open.Tunnel, inquiry(doubt))
	}
	return nil
}

func inquiry(doubt events.Doubt) tunnel.Inquiry {
	return tunnel.Inquiry{Call: doubt.Call, Nonce: doubt.Nonce, SentAt: doubt.SentAt}
}
