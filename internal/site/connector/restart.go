package connector

import (
	"context"
	"sync"

	"sitehub/internal/site/siteconfig"
)

// setServersLocked starts, restarts and ends servers to match new settings, and leaves the others alone.
// A server that expanded lacks, for want of a variable, stays as it is.
func (c *Connector) setServersLocked(config *siteconfig.Config, expanded map[string]siteconfig.Server) (added []*server) {
	running := map[string]*server{}
	for _, s := range c.servers {
		running[s.name] = s
	}
	c.servers = nil
	for _, name := range config.ServerNames() {
		s := running[name]
		delete(running, name)
		settings, usable := expanded[name]
		switch {
		case s == nil && !usable:
			continue
		case s == nil:
			s = c.newServer(name, settings)
			added = append(added, s)
		case usable:
			s.change(&settings)
		default:
			config.Hold(name, c.offer.Load().config)
		}
		c.servers = append(c.servers, s)
	}
	for _, removed := range running {
		removed.change(nil)
	}
	return added
}

// change holds new calls back until the server has restarted with other settings. With none, it is not started again.
func (s *server) change(settings *siteconfig.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if settings != nil && settings.RunsAs(*s.wanted) {
		return
	}
	s.logger.Info("the server's settings have changed, so it stops once its calls have ended", "calls", s.calls)
	s.wanted = settings
	s.outdated = true
	s.wakeLocked()
}

// keep supervises the server through every change of its settings, until it is removed or ctx ends.
// One life ends before the next begins, since both may want the same port or file.
func (s *server) keep(ctx context.Context) {
	for {
		life, end := context.WithCancel(ctx)
		var supervisor sync.WaitGroup
		supervisor.Go(func() { s.supervise(life) })
		s.awaitOutdatedAndIdle(ctx)
		end()
		supervisor.Wait()
		if ctx.Err() != nil || !s.renew() {
			return
		}
	}
}

func (s *server) awaitOutdatedAndIdle(ctx context.Context) {
	for {
		s.mu.Lock()
		due := s.outdated && s.calls == 0
		next := s.next
		s.mu.Unlock()
		if due {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}

// renew puts the wanted settings into use, and reports whether there are any.
// The tools and health stay until the new life has tried, so that an orderly restart alarms nobody.
func (s *server) renew() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wanted == nil {
		return false
	}
	s.use(*s.wanted)
	s.state.session = nil
	s.outdated = false
	s.wakeLocked()
	return true
}

// leave ends a call's hold on the server.
func (s *server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	if s.outdated {
		s.wakeLocked()
	}
}
