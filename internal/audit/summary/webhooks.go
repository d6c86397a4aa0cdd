package summary

import (
	"fmt"
	"strings"

	"sitehub/events"
)

func ofWebhook(body events.Body) string {
	switch e := body.(type) {
	case events.WebhookAdded:
		kinds := make([]string, len(e.Kinds))
		for i, kind := range e.Kinds {
			kinds[i] = string(kind)
		}
		return fmt.Sprintf("add webhook %s to %s, for %s", e.Webhook.Name, e.Origin, strings.Join(kinds, ", "))
	case events.WebhookRemoved:
		return "remove webhook " + e.Webhook.Name
	case events.WebhookTested:
		if e.Delivered {
			return "webhook " + e.Webhook.Name + " takes a test message"
		}
		return "webhook " + e.Webhook.Name + " does not take a test message"
	case events.WebhookRestarted:
		return "webhook " + e.Webhook.Name + " has lost its position, and goes on from here"
	case events.WebhooksTakenOver:
		return "run " + e.Run + " sends to the webhooks"
	}
	return ""
}
