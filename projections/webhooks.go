package projections

import (
	"slices"
	"time"

	"sitehub/events"
)

// Webhook is a receiver of the hub's notices.
type Webhook struct {
	events.WebhookAdded
	Added time.Time
	// TestsPassed counts the test messages that it has taken.
	TestsPassed int
}

// Wants reports whether the webhook is told of a kind.
func (w Webhook) Wants(kind events.WebhookKind) bool { return slices.Contains(w.Kinds, kind) }

// Webhooks are a hub's webhooks, and the run that sends to them.
type Webhooks struct {
	all []Webhook
	// Sender is the run that last took them over. It may have ended.
	Sender string
}

// List returns the webhooks, oldest first.
func (w *Webhooks) List() []Webhook { return slices.Clone(w.all) }

// Named returns the webhook with a name, if there is one.
func (w *Webhooks) Named(name string) (Webhook, bool) {
	for _, webhook := range w.all {
		if Key(webhook.Webhook.Name) == Key(name) {
			return webhook, true
		}
	}
	return Webhook{}, false
}

// ByID returns the webhook with an id, if there is one.
func (w *Webhooks) ByID(id string) (Webhook, bool) {
	for _, webhook := range w.all {
		if webhook.Webhook.ID == id {
			return webhook, true
		}
	}
	return Webhook{}, false
}

func (w *Webhooks) apply(body events.Body, at time.Time) {
	switch e := body.(type) {
	case events.WebhookAdded:
		w.all = append(w.all, Webhook{WebhookAdded: e, Added: at})
	case events.WebhookRemoved:
		w.all = without(w.all, func(webhook Webhook) bool { return webhook.Webhook.ID == e.Webhook.ID })
	case events.WebhookTested:
		if e.Delivered {
			w.change(e.Webhook, func(webhook *Webhook) { webhook.TestsPassed++ })
		}
	case events.WebhookRestarted:
		w.change(e.Webhook, func(webhook *Webhook) { webhook.Outbox = e.Outbox })
	case events.WebhooksTakenOver:
		w.Sender = e.Run
	}
}

func (w *Webhooks) change(which events.Ref, change func(*Webhook)) {
	for i := range w.all {
		if w.all[i].Webhook.ID == which.ID {
			change(&w.all[i])
		}
	}
}

// Joined reports whether a connector has ever enrolled as the site.
func (s *Site) Joined() bool { return s.PublicKey != nil }

// Troubles are the faults in a site's last report.
func (s *Site) Troubles() []string {
	if s.Report == nil {
		return nil
	}
	return s.troubles()
}
