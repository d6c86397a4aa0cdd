// Package webhook tells other systems what happens at the hub.
//
// One node sends. It has a courier for each webhook, which compares the state with what the webhook has
// been told (watch.go), reads the log (logged.go), stores the notices that follow (outbox.go), and sends
// them in order, signed as Standard Webhooks (receiver.go). docs/webhooks.md describes the messages.
package webhook

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// Config is what a Service works with.
type Config struct {
	manage.Hub
	HubURL string // where people reach the console
	Logger *slog.Logger
}

// Service is the webhooks of one hub, as one node reaches them.
type Service struct {
	Config
	client   *http.Client
	started  time.Time
	statuses sync.Map // of the webhooks that this node sends to: a Status by id
}

// New returns a Service, which sends nothing but tests until Serve is called.
func New(config Config) *Service {
	return &Service{Config: config, client: newClient(), started: time.Now()}
}

// Request describes a new webhook.
type Request struct {
	Name   string               `json:"name"`
	URL    string               `json:"url"`
	Kinds  []events.WebhookKind `json:"kinds"`
	Format events.WebhookFormat `json:"format,omitzero"` // json if empty
	// AfterSeconds is how long a site must be offline or unhealthy. It is a minute if 0.
	AfterSeconds int64 `json:"afterSeconds,omitzero"`
	// AllowHTTP allows plain HTTP beyond the hub's machine.
	AllowHTTP bool `json:"allowHttp,omitzero"`
}

// View is a webhook as administrators see it: without its secret or its URL's path.
type View struct {
	Name         string               `json:"name"`
	Origin       string               `json:"origin"`
	Kinds        []events.WebhookKind `json:"kinds"`
	Format       events.WebhookFormat `json:"format"`
	AfterSeconds int64                `json:"afterSeconds,omitzero"`
	Added        time.Time            `json:"added"`
	Status
}

// After is AfterSeconds as a duration.
func (v View) After() time.Duration { return time.Duration(v.AfterSeconds) * time.Second }

// Created is a new webhook, with the secret that is shown only now.
type Created struct {
	View
	Secret string `json:"secret"`
}

func viewOf(w projections.Webhook, status Status) View {
	return View{w.Webhook.Name, w.Origin, w.Kinds, w.Format, w.AfterSeconds, w.Added, status}
}

func (s *Service) keysOf(webhook events.Ref) keys { return keys{s.Keys.Current().Secret, webhook.ID} }

func (s *Service) receiverOf(webhook projections.Webhook) (*receiver, error) {
	return newReceiver(s.client, s.keysOf(webhook.Webhook), webhook.EncryptedURL)
}

// Add makes a webhook, which is told of what happens from now on.
func (s *Service) Add(ctx context.Context, by events.Cause, wanted Request) (Created, error) {
	address := strings.TrimSpace(wanted.URL)
	origin, err := originOf(address, wanted.AllowHTTP)
	if err != nil {
		return Created{}, err
	}
	ref := events.Ref{ID: manage.NewID(), Name: wanted.Name}
	own := s.keysOf(ref)
	decide := manage.AddWebhook(events.WebhookAdded{
		Webhook: ref, Origin: origin, EncryptedURL: own.urlCipher().Seal(nil, nil, []byte(address), nil),
		Kinds: wanted.Kinds, Format: cmp.Or(wanted.Format, events.WebhookJSON), AfterSeconds: wanted.AfterSeconds, Outbox: ref.ID,
	})
	if _, err := s.Preview(decide); err != nil {
		return Created{}, err
	}
	// The outbox comes first, so that a webhook without one has certainly lost it.
	if err := createOutbox(ctx, s.Ledger, ref.ID); err != nil {
		return Created{}, err
	}
	facts, err := s.Ledger.Change(events.Webhooks, by, decide)
	if err != nil {
		return Created{}, err
	}
	added := projections.Webhook{WebhookAdded: facts[0].(events.WebhookAdded), Added: time.Now().UTC()}
	return Created{viewOf(added, Status{}), own.secret()}, nil
}

// Remove ends a webhook.
func (s *Service) Remove(by events.Cause, name string) (manage.Changes, error) {
	return s.Change(events.Webhooks, by, manage.RemoveWebhook(name))
}

// List returns the webhooks, and how each stands on whichever node sends to it.
func (s *Service) List(ctx context.Context) ([]View, error) {
	var views []View
	for _, webhook := range ledger.Get(s.Ledger, func(state *projections.State) []projections.Webhook { return state.Webhooks.List() }) {
		status, err := statusOf(ctx, s.Ledger.Store, webhook.Outbox)
		if err != nil {
			return nil, err
		}
		views = append(views, viewOf(webhook, status))
	}
	return views, nil
}

// Tested is what came of a test message.
type Tested struct {
	Delivered bool   `json:"delivered"`
	Failure   string `json:"failure,omitzero"`
}

// Test sends one message from this node, ahead of any that wait. If it is taken, those are tried again at once.
func (s *Service) Test(ctx context.Context, by events.Cause, name string) (Tested, error) {
	webhook, err := ledger.Get2(s.Ledger, func(state *projections.State) (projections.Webhook, error) {
		return manage.FindWebhook(state, name)
	})
	if err != nil {
		return Tested{}, err
	}
	to, err := s.receiverOf(webhook)
	if err != nil {
		return Tested{}, err
	}
	notice := Notice{Type: onTest, Timestamp: time.Now().UTC()}
	result := Tested{Delivered: true}
	if failure := to.send(ctx, notice.message("msg_"+uuid.NewString(), webhook.Format, s.HubURL)); failure != nil {
		result = Tested{Failure: failure.Error()}
	}
	return result, s.Ledger.Record(events.Webhooks, by, events.WebhookTested{Webhook: webhook.Webhook, Delivered: result.Delivered})
}
