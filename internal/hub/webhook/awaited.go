package webhook

import (
	"context"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// Awaited returns the position of the first event that some webhook has yet to be sent, and which one
// that is. It returns 0 if none takes every event. Notices are queued apart from the log, and hold nothing back.
func (s *Service) Awaited(ctx context.Context) (first int64, by string, _ error) {
	for _, webhook := range ledger.Get(s.Ledger, func(state *projections.State) []projections.Webhook { return state.Webhooks.List() }) {
		last, err := s.Ledger.Store.Last(ctx, outboxStream(webhook.Outbox))
		if err != nil {
			return 0, "", err
		}
		if last.Revision == 0 || !webhook.Wants(events.OnEveryEvent) {
			continue
		}
		stored, err := rawjson.Decode[progress](last.Body)
		if err != nil {
			return 0, "", err
		}
		if next := int64(stored.Streamed) + 1; first == 0 || next < first {
			first, by = next, "webhook "+webhook.Webhook.Name
		}
	}
	return first, by, nil
}
