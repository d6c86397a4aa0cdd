package actors

import (
	"context"
	"errors"
	"slices"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// maxTunnels with one key may be open at once.
const maxTunnels = 4

// A rivalry is a site's new tunnel meeting an earlier one, on whichever node that is.
type rivalry struct {
	Earlier      string `json:"earlier"`      // its nonce
	ConnectorRun string `json:"connectorRun"` // of the new one
}

// faceRivals replaces the tunnels that the log has before this one, except
// those on which another connector still answers: they are clones.
func (l *link) faceRivals() error {
	s := l.sites
	tunnels := ledger.Get(s.config.Ledger, func(state *projections.State) []projections.Tunnel {
		if site := state.SiteByID(l.site.ID); site != nil {
			return site.Tunnels
		}
		return nil
	})
	own := slices.IndexFunc(tunnels, func(t projections.Tunnel) bool { return t.Nonce == l.Nonce })
	if own < 0 {
		return errors.New("the site's key or the Hub node's run ended during the handshake")
	}
	var clones []string
	for _, rival := range tunnels[:own] {
		if s.isClone(rival.Run, rivalry{rival.Nonce, l.ConnectorRun}) {
			clones = append(clones, rival.Nonce)
		}
	}
	switch {
	case len(clones) == 0:
		return nil
	case len(clones) >= maxTunnels:
		return errors.New("too many connectors are running with this site's key")
	}
	s.config.Logger.Warn("two connectors are running with one key", "site", l.site.Name, "host", l.Host)
	if l.record(events.CloneDetected{Site: l.site, Nonces: append(clones, l.Nonce)}) != nil {
		return ledger.ErrLog
	}
	return nil
}

func (s *Sites) isClone(run string, r rivalry) bool {
	if run == s.config.Run {
		return s.isCloneHere(r)
	}
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout+peerTimeout)
	defer cancel()
	// A node that does not answer is about to lose its tunnels, and a clone there will then find this one.
	clone, _ := rivalService.Ask(ctx, s.config.Mesh, run, r, nil)
	return clone
}

func (s *Sites) isCloneHere(r rivalry) bool {
	s.mu.Lock()
	earlier := s.links[r.Earlier]
	s.mu.Unlock()
	if earlier == nil {
		return false
	}
	if earlier.ConnectorRun != r.ConnectorRun {
		<-earlier.opened // it takes no ping before its Welcome
		if earlier.alive() {
			return true
		}
	}
	earlier.conn.Close("a newer tunnel replaced it")
	return false
}
