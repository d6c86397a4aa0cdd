package manage

import (
	"cmp"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

const (
	maxWebhooks = 20

	defaultAfterSeconds = 60
	maxAfterSeconds     = 30 * 24 * 3600
)

// AddWebhook checks a webhook, and fills in what was left to its default.
func AddWebhook(wanted events.WebhookAdded) ledger.Decision {
	return func(s *projections.State) (_ []events.Body, err error) {
		added := wanted
		added.Webhook.Name = strings.TrimSpace(wanted.Webhook.Name)
		if err := checkName("webhook's name", added.Webhook.Name); err != nil {
			return nil, err
		}
		added.Kinds, err = webhookKinds(wanted.Kinds)
		if err != nil {
			return nil, err
		}
		waits := slices.ContainsFunc(added.Kinds, func(kind events.WebhookKind) bool {
			return kind == events.OnSiteOffline || kind == events.OnSiteOnline || kind == events.OnSiteUnhealthy
		})
		_, exists := s.Webhooks.Named(added.Webhook.Name)
		switch {
		case added.Format != events.WebhookJSON && added.Format != events.WebhookSlack:
			return nil, invalid("format is json or slack, not %.40q", added.Format)
		case added.AfterSeconds < 0 || added.AfterSeconds > maxAfterSeconds:
			return nil, invalid("after must be between a second and 30 days")
		case added.AfterSeconds > 0 && !waits:
			return nil, invalid("after is only for site.offline, site.online and site.unhealthy")
		case exists:
			return nil, taken("webhook", added.Webhook.Name)
		case len(s.Webhooks.List()) >= maxWebhooks:
			return nil, refuse(Conflict, "the hub has its limit of %d webhooks; remove one first", maxWebhooks)
		}
		if waits {
			added.AfterSeconds = cmp.Or(added.AfterSeconds, defaultAfterSeconds)
		}
		return []events.Body{added}, nil
	}
}

// webhookKinds returns the wanted kinds once each, in their usual order.
func webhookKinds(wanted []events.WebhookKind) ([]events.WebhookKind, error) {
	all := events.WebhookKinds()
	var names []string
	for _, kind := range all {
		names = append(names, string(kind))
	}
	if len(wanted) == 0 {
		return nil, invalid("a webhook needs at least one kind: %s", strings.Join(names, ", "))
	}
	for _, kind := range wanted {
		if !slices.Contains(all, kind) {
			return nil, invalid("there is no kind %.40q; the kinds are %s", kind, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(all, func(kind events.WebhookKind) bool { return !slices.Contains(wanted, kind) }), nil
}

// FindWebhook returns the webhook with a name.
func FindWebhook(s *projections.State, name string) (projections.Webhook, error) {
	webhook, exists := s.Webhooks.Named(name)
	if !exists {
		return webhook, missing("webhook", name)
	}
	return webhook, nil
}

// RemoveWebhook ends a webhook.
func RemoveWebhook(name string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		webhook, err := FindWebhook(s, name)
		if err != nil {
			return nil, err
		}
		return []events.Body{events.WebhookRemoved{Webhook: webhook.Webhook}}, nil
	}
}

// TakeOverWebhooks gives the webhooks to a run, if there are any and no other run has them.
func TakeOverWebhooks(run string) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		if len(s.Webhooks.List()) == 0 || s.RunIsOpen(s.Webhooks.Sender) || !s.RunIsOpen(run) {
			return nil, nil
		}
		return []events.Body{events.WebhooksTakenOver{Run: run}}, nil
	}
}
