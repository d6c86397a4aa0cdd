package actors

import (
	"crypto/ed25519"
	"errors"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Accept takes a new tunnel through its handshake and hands it to its site's
// actor. It returns once the tunnel is open or has been turned away.
// ready says whether the node still takes tunnels, once this one's turn has come.
func (s *Sites) Accept(conn *tunnel.Conn, address string, ready func() bool) {
	endTurn := func() {}
	defer func() { endTurn() }()
	awaitTurn := func(id string) (err error) {
		// A stranger takes no site's turn, and is refused after its proof.
		if ledger.Get(s.config.Ledger, func(state *projections.State) bool { return state.SiteByID(id) != nil }) {
			endTurn, err = s.admission.awaitHandshake(conn.Context(), id)
		}
		return err
	}
	keys := s.config.Keys.Current()
	var site projections.Site
	shake, err := conn.ChallengeInTurn(awaitTurn, keys.Certificate, keys.Statement, func(id string) ed25519.PublicKey {
		s.config.Ledger.View(func(state *projections.State) {
			if found := state.SiteByID(id); found != nil {
				site = *found
			}
		})
		return site.PublicKey
	})
	if err != nil {
		s.config.Logger.Debug("a tunnel's handshake failed", "address", address, "error", err)
		return
	}
	clip := func(text string) string { return rawjson.Prefix(text, 255) }
	l := &link{
		Tunnel: events.Tunnel{
			Nonce: shake.Nonce, Run: s.config.Run, KeyDigest: statement.Digest(shake.PeerKey), Address: address,
			Connector: clip(shake.Hello.Connector), Host: clip(shake.Hello.Host), ConnectorRun: clip(shake.Hello.Run),
			Journal: clip(shake.Hello.Journal), Capabilities: shake.Capabilities,
		},
		sites: s, site: site.Ref, key: shake.PeerKey, joins: site.Keys.Joins, handle: s.siteHandle(site.Ref), conn: conn,
		keyNumber: keys.Number, unheard: make(chan struct{}, maxUnheard), opened: make(chan struct{}),
		tunnelKey: tunnelKey{secret: shake.TunnelKey, number: keys.Number, siteShare: shake.Hello.KeyShare},
	}
	l.reports.link = l
	if err := l.open(shake.Hello, ready); err != nil {
		conn.Close(err.Error())
	}
}

func (l *link) open(hello tunnel.Hello, ready func() bool) error {
	s := l.sites
	if reason := ledger.Get(s.config.Ledger, l.unwelcome); reason != "" {
		return errors.New(reason)
	} else if hello.CheckOnly {
		return errors.New(tunnel.Checked)
	}
	if !l.handle.tunnels.Allow() {
		return errors.New("this site has reconnected too often; the Hub now takes one tunnel from it every 30 seconds")
	}
	defer close(l.opened)
	if err := s.admission.logInTurn(l.conn.Context(), func() error { return l.logOpening(hello.Checkpoint, ready) }); err != nil {
		return err
	}
	s.config.Logger.Debug("tunnel opened", "site", l.site.Name, "address", l.Address)
	if err := l.faceRivals(); err != nil {
		return err
	}
	return l.welcome()
}

// logOpening judges the tunnel again, since its turn may have been seconds in coming, and logs it.
func (l *link) logOpening(checkpoint string, ready func() bool) error {
	s := l.sites
	if !ready() {
		return errNoTurn
	}
	s.config.Witness(l.site, checkpoint)
	if reason := ledger.Get(s.config.Ledger, l.unwelcome); reason != "" {
		return errors.New(reason)
	}
	if !s.adopt(l) {
		return errors.New(reasonStopping)
	}
	if l.record(events.TunnelOpened{Site: l.site, Tunnel: l.Tunnel}) != nil {
		return ledger.ErrLog
	}
	l.logged = true
	return nil
}

// adopt gives a link to its actor and starts to serve it, unless the System is stopping.
func (s *Sites) adopt(l *link) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return false
	}
	s.links[l.Nonce] = l
	l.tell(attach{l})
	l.conn.Limit(&s.budget)
	return s.background(l.serve)
}

func (l *link) welcome() error {
	var welcome tunnel.Welcome
	l.sites.config.Ledger.View(func(state *projections.State) {
		if site := state.SiteByID(l.site.ID); site != nil && site.Report != nil {
			welcome.Toolset = site.Report.Toolset
			l.reports.begin(site.Report)
		}
	})
	if err := l.conn.Send(welcome, nil); err != nil {
		return err
	}
	l.keepAlive()
	return nil
}

// serve reads the tunnel to its end. Decoding grows a goroutine's stack, and Go does not
// take that back, so a new goroutine waits out each silence. That saves a fifth of an idle site's memory.
func (l *link) serve() {
	if l.read() {
		l.sites.tasks.Go(l.serve) // This one is still among the tasks, so they have not ended.
		return
	}
	l.end()
}

// end lets go of a tunnel that has closed, and logs that if its start was logged.
func (l *link) end() {
	s := l.sites
	l.tell(detach{l})
	<-l.opened
	l.reports.working.Wait()
	s.mu.Lock()
	delete(s.links, l.Nonce)
	stopping := s.draining // the end of the run will say it for every tunnel
	s.mu.Unlock()
	if !l.logged || stopping {
		return
	}
	closed := events.TunnelClosed{Site: l.site, Nonce: l.Nonce, Run: l.Run, Cause: events.TunnelEnded, Reason: l.closeReason().Error()}
	closed.Received, closed.Sent = l.conn.Traffic()
	s.config.Logger.Debug("tunnel closed", "site", l.site.Name, "reason", closed.Reason)
	s.retry(func() error { return l.record(closed) })
}

func (l *link) record(facts ...events.Body) error {
	err := l.sites.config.Ledger.Record(events.SiteStream(l.site.ID), events.BySite(l.site), facts...)
	if err != nil {
		l.sites.config.Logger.Error("a tunnel's event could not be logged", "site", l.site.Name, "error", err)
	}
	return err
}

// unwelcome returns why this tunnel may not stay open, or "".
func (l *link) unwelcome(state *projections.State) string {
	switch site := state.SiteByID(l.site.ID); {
	case site == nil:
		return "the site was removed at the Hub"
	case site.Keys.Joins != l.joins:
		return "another connector joined as this site"
	case !l.holds(site.PublicKey) && time.Since(site.Keys.Since) > keyProofGrace:
		return "the site's key was rotated, and this connector does not have the new one"
	case state.Licensing.Blocked:
		return "the Hub is in a lockdown: site connections are blocked until a license check-in succeeds"
	}
	return ""
}
