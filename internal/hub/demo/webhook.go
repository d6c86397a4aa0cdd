package demo

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/webhook"
	"sitehub/internal/rawjson"
)

// ListenToRollouts adds a webhook that stands in for a Slack channel, and passes on the text of each message until ctx ends.
func ListenToRollouts(ctx context.Context, hub *admin.Admin, show func(text string)) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	receive := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20)) // one cut short is no JSON
		message, err := rawjson.ParseObject(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		show(message.Text("text"))
	}
	server := &http.Server{Handler: http.HandlerFunc(receive), ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends when closed, below
	context.AfterFunc(ctx, func() { _ = server.Close() })

	_, err = hub.Webhooks.Add(ctx, events.ByHub(hub.Run), webhook.Request{
		Name:   "demo",
		URL:    "http://" + listener.Addr().String(),
		Kinds:  []events.WebhookKind{events.OnRolloutHalted, events.OnRolloutEnded},
		Format: events.WebhookSlack,
	})
	return err
}
