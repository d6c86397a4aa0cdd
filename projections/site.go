package projections

import (
	"cmp"
	"crypto/ed25519"
	"maps"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/wire/statement"
)

// Site is a registered site. The Name of its Ref is its label.
type Site struct {
	events.Ref
	DisplayName string
	Enabled     bool
	Tags        []string
	Attributes  map[string]string // replaced at each change and never written to, so a reader may keep it
	PublicKey   ed25519.PublicKey // nil until it joins

	Report      *events.Report // nil until it reports
	Tunnels     []Tunnel       // the open ones, oldest first
	LastClose   string         // why its last tunnel closed
	Doubts      []events.Doubt
	PausedUntil time.Time
	Opens       int // how many tunnels it has ever opened

	LastCloseCause events.CloseCause // LastClose, for programs
	// OfflineSince is when it stopped being Connected, or was registered if it never was. It is zero while it is.
	OfflineSince time.Time
	// LastConnector is the version of the connector that opened its latest tunnel.
	LastConnector string
	Keys          KeyHistory
}

// Tunnel is an open tunnel.
type Tunnel struct {
	events.Tunnel
	Opened   time.Time
	HeldBack []events.ReportPart // the parts of its report in which the log may be behind the site
	report   *events.Report
	cloned   bool
	outlived time.Time // when a newer tunnel of the site last closed
}

// lingerTime is how long a dead tunnel may stay open in the log, until its node notices or is itself found lost.
const lingerTime = 2 * time.Minute

// lingering reports whether a tunnel that closes now was dead before a newer one closed. A clone's was not.
func (t Tunnel) lingering(now time.Time) bool {
	return !t.cloned && !t.outlived.IsZero() && now.Sub(t.outlived) < lingerTime
}

// Carries reports whether the site has a tag, spelled as Directory.Tag gives it.
func (s *Site) Carries(tag string) bool { return tag == AllSites || slices.Contains(s.Tags, tag) }

// Tunnel returns the tunnel that calls go through: the newest, once it has reported.
func (s *Site) Tunnel() (Tunnel, bool) {
	if len(s.Tunnels) == 0 {
		return Tunnel{}, false
	}
	newest := s.Tunnels[len(s.Tunnels)-1]
	return newest, newest.report != nil || s.Report == nil
}

// Connected reports whether the site has a Tunnel.
func (s *Site) Connected() bool {
	_, connected := s.Tunnel()
	return connected
}

// OfflineFor returns how long the site has not been Connected.
func (s *Site) OfflineFor(now time.Time) time.Duration {
	if s.Connected() {
		return 0
	}
	return max(now.Sub(s.OfflineSince), 0) // another node's clock may be ahead
}

// notePresence follows every change to a site's tunnels.
func (s *Site) notePresence(at time.Time) {
	switch {
	case s.Connected():
		s.OfflineSince = time.Time{}
	case s.OfflineSince.IsZero():
		s.OfflineSince = at
	}
}

// Returning reports whether a site that is not connected is about to be: its
// tunnel ended with a node, or it has a new one that has yet to report.
func (s *Site) Returning() bool {
	return !s.Connected() && (len(s.Tunnels) > 0 || s.LastCloseCause == events.NodeEnded)
}

// Cloned reports whether two connectors are running with the site's key.
func (s *Site) Cloned() bool {
	clones := 0
	for _, tunnel := range s.Tunnels {
		if tunnel.cloned {
			clones++
		}
	}
	return clones > 1
}

// OpenRuns returns the runs of nodes that have started and not ended.
func (s *State) OpenRuns() []string { return slices.Sorted(maps.Keys(s.runs)) }

// OpenRunCount is how many OpenRuns there are.
func (s *State) OpenRunCount() int { return len(s.runs) }

// RunAddresses returns where other nodes reach each open run: "" for one on its own.
func (s *State) RunAddresses() map[string]string {
	addresses := make(map[string]string, len(s.runs))
	for run, started := range s.runs {
		addresses[run] = started.Address
	}
	return addresses
}

func (s *State) applyRun(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.RunStarted:
		s.runs[e.Run] = e
	case events.RunStopped:
		s.endRun(e.Run, "the Hub node stopped", at)
	case events.RunLost:
		s.endRun(e.Run, "the Hub node was lost", at)
	}
}

func (s *State) endRun(run, reason string, at time.Time) {
	delete(s.runs, run)
	for _, site := range s.sites {
		s.closeTunnels(site, events.NodeEnded, reason, at, func(t Tunnel) bool { return t.Run == run })
		site.notePresence(at)
	}
}

func (s *State) applySite(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.TunnelOpened:
		// A join or the end of the run may have overtaken the handshake.
		site := s.site(e.Site)
		if _, live := s.runs[e.Tunnel.Run]; live && e.Tunnel.KeyDigest == statement.Digest(site.PublicKey) {
			site.Tunnels = append(slices.Clip(site.Tunnels), Tunnel{Tunnel: e.Tunnel, Opened: at})
			site.Opens++
			site.LastConnector = e.Tunnel.Connector
			site.notePresence(at)
		}
	case events.TunnelClosed:
		site := s.site(e.Site)
		s.closeTunnels(site, e.Cause, e.Reason, at, func(t Tunnel) bool { return t.Nonce == e.Nonce })
		site.notePresence(at)
	case events.CloneDetected:
		s.site(e.Site).changeTunnels(e.Nonces, func(t *Tunnel) { t.cloned = true })
	case events.SettingsReported:
		site := s.site(e.Site)
		site.changeTunnels([]string{e.Nonce}, func(t *Tunnel) { t.report = &e.Report })
		s.adoptReport(site)
		site.notePresence(at)
	case events.HealthReported:
		site := s.site(e.Site)
		site.changeTunnels([]string{e.Nonce}, func(t *Tunnel) { t.setServers(e.Servers) })
		s.adoptReport(site)
	case events.ReportHeld:
		site := s.site(e.Site)
		site.changeTunnels([]string{e.Nonce}, func(t *Tunnel) {
			t.HeldBack = e.Parts
			t.report = cmp.Or(t.report, site.Report) // a tunnel whose first report is held back still takes calls
		})
		site.notePresence(at)
	case events.SitePaused:
		s.site(e.Site).PausedUntil = e.Until
	case events.DoubtRaised:
		site := s.site(e.Site)
		site.Doubts = append(without(site.Doubts, func(d events.Doubt) bool { return d.Call == e.Doubt.Call }), e.Doubt)
	case events.DoubtEnded:
		site := s.site(e.Site)
		site.Doubts = without(site.Doubts, func(d events.Doubt) bool { return d.Call == e.Call })
	}
}

// setServers replaces the report, since readers keep the old one.
func (t *Tunnel) setServers(servers []events.Server) {
	if t.report != nil {
		t.report = new(*t.report)
		t.report.Servers = servers
	}
}

func (s *Site) changeTunnels(nonces []string, change func(*Tunnel)) {
	s.Tunnels = slices.Clone(s.Tunnels)
	for i := range s.Tunnels {
		if slices.Contains(nonces, s.Tunnels[i].Nonce) {
			change(&s.Tunnels[i])
		}
	}
}

func (s *State) closeTunnels(site *Site, cause events.CloseCause, reason string, at time.Time, which func(Tunnel) bool) {
	newest := len(site.Tunnels) - 1
	for newest >= 0 && !which(site.Tunnels[newest]) {
		newest--
	}
	if newest < 0 {
		return
	}
	if !site.Tunnels[newest].lingering(at) {
		site.LastClose = reason
		site.LastCloseCause = cause
	}
	tunnels := slices.Clone(site.Tunnels)
	for older := range newest {
		tunnels[older].outlived = at
	}
	site.Tunnels = without(tunnels, which)
	s.adoptReport(site)
}

// adoptReport makes the newest tunnel's report the site's, so that when one of
// two clones goes, the settings are the survivor's.
func (s *State) adoptReport(site *Site) {
	if tunnel, _ := site.Tunnel(); tunnel.report != nil {
		s.setReport(site, tunnel.report)
	}
}
