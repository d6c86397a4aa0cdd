package console

import (
	"net/http"

	"sitehub/events"
	"sitehub/internal/hub/webhook"
)

// WebhookRoutes returns the handlers of the Webhooks page by their ServeMux pattern.
func (c *Console) WebhookRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /console/webhooks":                c.open(administrators, show(c, "webhooks", c.webhooks)),
		"POST /console/webhooks":               c.act(administrators, c.addWebhook),
		"POST /console/webhooks/{name}/test":   c.act(administrators, c.testWebhook),
		"POST /console/webhooks/{name}/remove": c.act(administrators, c.removeWebhook),
	}
}

type webhooksView struct {
	Rows  []webhook.View
	Kinds []events.WebhookKind
}

func (c *Console) webhooks(v visit) (webhooksView, error) {
	rows, err := c.Admin.Webhooks.List(v.Context())
	return webhooksView{rows, events.WebhookKinds()}, err
}

func (c *Console) addWebhook(v visit) (outcome, error) {
	after, err := v.duration("after")
	if err != nil {
		return outcome{}, err
	}
	wanted := webhook.Request{
		Name: v.field("name"), URL: v.field("url"), Format: events.WebhookFormat(v.field("format")),
		AfterSeconds: after.Seconds(), AllowHTTP: v.field("allowHttp") != "",
	}
	for _, kind := range v.Form["kinds"] {
		wanted.Kinds = append(wanted.Kinds, events.WebhookKind(kind))
	}
	created, err := c.Admin.Webhooks.Add(v.Context(), v.Cause(), wanted)
	return outcome{
		Title: "New webhook " + created.Name, Secret: created.Secret,
		Detail: "The receiver checks each message's `webhook-signature` with this secret. It is shown only now.",
	}, err
}

func (c *Console) testWebhook(v visit) (outcome, error) {
	tested, err := c.Admin.Webhooks.Test(v.Context(), v.Cause(), v.PathValue("name"))
	if err == nil && !tested.Delivered {
		err = problem(http.StatusFailedDependency, "%s", tested.Failure)
	}
	return outcome{Title: "Delivered", Detail: "The receiver took a test message."}, err
}

func (c *Console) removeWebhook(v visit) (outcome, error) {
	changed, err := c.Admin.Webhooks.Remove(v.Cause(), v.PathValue("name"))
	return done(changed.Changes...), err
}
