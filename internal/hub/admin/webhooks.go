package admin

import (
	"net/http"

	"sitehub/internal/hub/webhook"
)

// WebhookRoutes returns the handlers for webhooks by their ServeMux pattern. They are for
// administrators alone: a webhook has the hub post its record to any address.
func (a *Admin) WebhookRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /api/v1/webhooks": Handle(a, func(r Request) ([]webhook.View, error) {
			return a.Webhooks.List(r.Context())
		}),
		"POST /api/v1/webhooks": Handle(a, func(r Request) (webhook.Created, error) {
			wanted, err := Body[webhook.Request](r.Request)
			if err != nil {
				return webhook.Created{}, err
			}
			return a.Webhooks.Add(r.Context(), r.Caller.Cause(), wanted)
		}),
		"POST /api/v1/webhooks/{name}/test": Handle(a, func(r Request) (webhook.Tested, error) {
			return a.Webhooks.Test(r.Context(), r.Caller.Cause(), r.PathValue("name"))
		}),
		"DELETE /api/v1/webhooks/{name}": Handle(a, func(r Request) (Changes, error) {
			return a.Webhooks.Remove(r.Caller.Cause(), r.PathValue("name"))
		}),
	}
}
