package node

import (
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/prune"
	"sitehub/projections"
)

func (n *Node) newPrunings() *prune.Service {
	hub := &prune.Hub{Store: n.ledger.Store, Log: n.ledger.Log, Keys: n.keys, Seal: n.seal, Awaited: n.Admin.Webhooks.Awaited}
	service := prune.NewService(hub, n.Logger)
	n.cleanup = append(n.cleanup, func() error { service.Close(); return nil })
	return service
}

func (n *Node) keepPruning() {
	daily := func() {
		settings := ledger.Get(n.ledger, func(s *projections.State) events.Settings { return s.Settings })
		n.Admin.Prunings.Daily(settings, events.ByHub(n.run), time.Now())
	}
	daily()
	n.every(prune.DailyInterval, daily)
}
