package webhook

import (
	"context"
	"errors"
	"sync"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// storeRetry is the pause after a failure of the hub's own store.
const storeRetry = 2 * time.Second

// Serve sends to the webhooks whenever no other running node does, until ctx ends.
// On a hub without webhooks it reads and writes nothing.
func (s *Service) Serve(ctx context.Context) {
	var couriers sync.WaitGroup
	defer couriers.Wait()
	serving := map[string]context.CancelFunc{} // by a webhook's id
	for {
		changed := s.Ledger.Changed()
		var retry <-chan time.Time
		if err := s.takeOver(); err != nil {
			s.Logger.Warn("this node could not take over the webhooks", "error", err)
			retry = time.After(storeRetry)
		}
		own := ledger.Get(s.Ledger, s.ownWebhooks)
		for id, stop := range serving {
			if !own[id] {
				stop()
				delete(serving, id)
			}
		}
		for id := range own {
			if serving[id] == nil {
				courierCtx, stop := context.WithCancel(ctx)
				serving[id] = stop
				couriers.Go(func() { s.keepServing(courierCtx, id) })
			}
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) isSender(state *projections.State) bool {
	return state.Webhooks.Sender == s.Run && state.RunIsOpen(s.Run)
}

// ownWebhooks returns the ids of those that this node sends to.
func (s *Service) ownWebhooks(state *projections.State) map[string]bool {
	own := map[string]bool{}
	for _, webhook := range state.Webhooks.List() {
		if s.isSender(state) {
			own[webhook.Webhook.ID] = true
		}
	}
	return own
}

func (s *Service) takeOver() error {
	decide := manage.TakeOverWebhooks(s.Run)
	if facts, err := ledger.Get2(s.Ledger, decide); len(facts) == 0 {
		return err
	}
	_, err := s.Ledger.Change(events.Webhooks, events.ByHub(s.Run), decide)
	return err
}

// keepServing starts a webhook's courier again from the store after each failure.
func (s *Service) keepServing(ctx context.Context, id string) {
	defer s.statuses.Delete(id)
	for logged := ""; ; {
		webhook, exists := ledger.Get2(s.Ledger, func(state *projections.State) (projections.Webhook, bool) {
			return state.Webhooks.ByID(id)
		})
		if !exists {
			return
		}
		err := s.serveOne(ctx, webhook)
		if err != nil && ctx.Err() == nil && !errors.Is(err, errNotSender) && err.Error() != logged {
			logged = err.Error()
			s.noteStatus(id, Status{Failure: logged})
			s.Logger.Error("a webhook cannot be served", "webhook", webhook.Webhook.Name, "error", err)
		}
		select {
		case <-time.After(storeRetry):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) serveOne(ctx context.Context, webhook projections.Webhook) error {
	c, err := s.newCourier(ctx, webhook)
	if errors.Is(err, errOutboxGone) {
		return s.restart(ctx, webhook)
	}
	if err != nil {
		return err
	}
	return c.run(ctx)
}

// restart gives a webhook a new outbox. A position means nothing in another store, so a restore or a copy leaves none.
func (s *Service) restart(ctx context.Context, webhook projections.Webhook) error {
	name := manage.NewID()
	if err := createOutbox(ctx, s.Ledger, name); err != nil {
		return err
	}
	s.Logger.Warn("a webhook has lost its position, and goes on from the end of the log", "webhook", webhook.Webhook.Name)
	return s.Ledger.Record(events.Webhooks, events.ByHub(s.Run), events.WebhookRestarted{Webhook: webhook.Webhook, Outbox: name})
}

func (s *Service) noteStatus(id string, status Status) { s.statuses.Store(id, status) }

// Load is how the webhooks that one node sends to stand.
type Load struct {
	Failing int
	Waiting int // notices
}

// Load reads no store, so it answers while that is down.
func (s *Service) Load() (load Load) {
	for _, value := range s.statuses.Range {
		status := value.(Status)
		load.Waiting += status.Waiting
		if status.Failure != "" {
			load.Failing++
		}
	}
	return load
}
