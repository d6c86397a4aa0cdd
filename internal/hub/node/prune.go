package node

import (
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/prune"
	"sitehub/projections"
)

func (n *Node) newPrunings() *prune.Service {
	hub := &prune.Hub{Store: n.ledger.Store, Log: n.ledger.Log, Keys: n.keys, Seal: n.seal, Awaited: n.Admin.Webhooks.Awaited}
	isOpen := func(run string) bool {
		return slices.Contains(ledger.Get(n.ledger, (*projections.State).OpenRuns), run)
	}
	service := prune.NewService(hub, prune.Node{Run: n.run, IsOpen: isOpen, Logger: n.Logger})
	n.cleanup = append(n.cleanup, func() error { service.Close(); return nil })
	return service
}

func (n *Node) keepPruning() {
	daily := func() {
		settings := ledger.Get(n.ledger, func(s *projections.State) events.Settings { return s.Settings })
		n.Admin.Prunings.Daily(settings, time.Now())
	}
	daily()
	n.every(prune.DailyInterval, daily)
}
