package actors

import (
	"context"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Accept takes a new tunnel through its handshake and hands it to its site's
// actor. It returns once the tunnel is open or has been turned away. awaitTurn paces
// the opening of tunnels, and is called only for a site that has proved itself and is welcome.
func (s *System) Accept(conn *tunnel.Conn, address string, awaitTurn func(context.Context) error) {
	keys := s.config.Keys.Current()
	var site projections.Site
	shake, err := conn.Challenge(keys.Certificate, keys.Statement, func(id string) ed25519.PublicKey {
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
		system: s, site: site.Ref, key: shake.PeerKey, handle: s.siteHandle(site.Ref), conn: conn, keyNumber: keys.Number,
		unheard: make(chan struct{}, maxUnheard), opened: make(chan struct{}),
	}
	l.reports.link = l
	if err := l.open(shake.Hello, awaitTurn); err != nil {
		conn.Close(err.Error())
	}
}

func (l *link) open(hello tunnel.Hello, awaitTurn func(context.Context) error) error {
	s := l.system
	if reason := ledger.Get(s.config.Ledger, l.unwelcome); reason != "" {
		return errors.New(reason)
	} else if hello.CheckOnly {
		return errors.New(tunnel.Checked)
	}
	if !l.handle.tunnels.Allow() {
		return errors.New("this site has reconnected too often; the Hub now takes one tunnel from it every 30 seconds")
	}
	if err := awaitTurn(l.conn.Context()); err != nil {
		return err
	}
	s.config.Witness(l.site, hello.Checkpoint)
	if reason := ledger.Get(s.config.Ledger, l.unwelcome); reason != "" { // the turn may have been seconds in coming
		return errors.New(reason)
	}
	logged := false
	defer close(l.opened)
	if !s.adopt(l, func() { l.serve(&logged) }) {
		return errors.New(reasonStopping)
	}
	if l.record(events.TunnelOpened{Site: l.site, Tunnel: l.Tunnel}) != nil {
		return ledger.ErrLog
	}
	logged = true
	s.config.Logger.Debug("tunnel opened", "site", l.site.Name, "address", l.Address)
	if err := l.faceRivals(); err != nil {
		return err
	}
	return l.welcome()
}

// adopt gives a link to its actor and starts serve, unless the System is stopping.
func (s *System) adopt(l *link, serve func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return false
	}
	s.links[l.Nonce] = l
	l.tell(attach{l})
	s.tasks.Go(serve)
	return true
}

func (l *link) welcome() error {
	var welcome tunnel.Welcome
	l.system.config.Ledger.View(func(state *projections.State) {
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

// serve reads the tunnel, and logs its end if its start was logged.
func (l *link) serve(logged *bool) {
	s := l.system
	l.read()
	l.tell(detach{l})
	<-l.opened
	l.reports.working.Wait()
	s.mu.Lock()
	delete(s.links, l.Nonce)
	stopping := s.draining // the end of the run will say it for every tunnel
	s.mu.Unlock()
	if !*logged || stopping {
		return
	}
	closed := events.TunnelClosed{Site: l.site, Nonce: l.Nonce, Run: l.Run, Cause: events.TunnelEnded, Reason: l.closeReason().Error()}
	closed.Received, closed.Sent = l.conn.Traffic()
	s.config.Logger.Debug("tunnel closed", "site", l.site.Name, "reason", closed.Reason)
	s.insist(func() error { return l.record(closed) })
}

func (l *link) record(facts ...events.Body) error {
	err := l.system.config.Ledger.Record(events.SiteStream(l.site.ID), events.BySite(l.site), facts...)
	if err != nil {
		l.system.config.Logger.Error("a tunnel's event could not be logged", "site", l.site.Name, "error", err)
	}
	return err
}

// insist repeats a write to the log until it succeeds or the System closes.
func (s *System) insist(write func() error) {
	for pause := time.Second; write() != nil; pause = min(2*pause, 10*time.Second) {
		select {
		case <-time.After(pause):
		case <-s.ctx.Done():
			return
		}
	}
}

// unwelcome returns why this tunnel may not stay open, or "".
func (l *link) unwelcome(state *projections.State) string {
	switch site := state.SiteByID(l.site.ID); {
	case site == nil:
		return "the site was removed at the Hub"
	case !site.PublicKey.Equal(l.key):
		return "another connector joined as this site"
	case state.Licensing.Blocked:
		return "the Hub is in a lockdown: site connections are blocked until a license check-in succeeds"
	}
	return ""
}

// watchTunnels closes the tunnels, and stops the actors, that a change to the directory has ended.
func (s *System) watchTunnels() {
	var reviewed int64
	for {
		began, changed := time.Now(), s.config.Ledger.Changed()
		if revision := ledger.Get(s.config.Ledger, func(state *projections.State) int64 { return state.Revision(events.Directory) }); revision != reviewed {
			reviewed = revision
			s.review()
		}
		pause := min(max(50*time.Millisecond, 20*time.Since(began)), 500*time.Millisecond)
		select {
		case <-changed:
			time.Sleep(pause) // one review for a burst of changes
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *System) review() {
	s.mu.Lock()
	links, ids := slices.Collect(maps.Values(s.links)), slices.Collect(maps.Keys(s.sites))
	s.mu.Unlock()
	s.config.Ledger.View(func(state *projections.State) {
		for _, l := range links {
			if reason := l.unwelcome(state); reason != "" {
				l.conn.Close(reason)
			}
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return state.SiteByID(id) != nil })
	})
	var removed []*actor.PID
	s.mu.Lock()
	for _, id := range ids {
		removed = append(removed, s.sites[id].pid)
		delete(s.sites, id)
	}
	s.mu.Unlock()
	for _, pid := range removed {
		s.proto.Root.Poison(pid)
	}
}
