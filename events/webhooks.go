package events

import "reflect"

// Webhooks is the stream that says where the hub sends notices. It has no event until a webhook is added.
const Webhooks = "webhooks"

// WebhookKind is something that a webhook can be told of.
type WebhookKind string

// The kinds. OnEveryEvent is the log itself, in batches, and the others are notices.
const (
	OnSiteOffline       WebhookKind = "site.offline"
	OnSiteOnline        WebhookKind = "site.online"
	OnSiteUnhealthy     WebhookKind = "site.unhealthy"
	OnApprovalRequested WebhookKind = "approval.requested"
	OnRolloutHalted     WebhookKind = "rollout.halted"
	OnRolloutEnded      WebhookKind = "rollout.ended"
	OnToolChanged       WebhookKind = "tool.changed"
	OnLockdown          WebhookKind = "lockdown"
	OnEveryEvent        WebhookKind = "event"
)

// WebhookKinds returns every kind, in the order in which people are offered them.
func WebhookKinds() []WebhookKind {
	return []WebhookKind{
		OnSiteOffline, OnSiteOnline, OnSiteUnhealthy, OnApprovalRequested,
		OnRolloutHalted, OnRolloutEnded, OnToolChanged, OnLockdown, OnEveryEvent,
	}
}

// WebhookFormat is the shape of a webhook's messages.
type WebhookFormat string

// The formats.
const (
	WebhookJSON  WebhookFormat = "json"
	WebhookSlack WebhookFormat = "slack"
)

// The events of the Webhooks stream.
type (
	// WebhookAdded holds no signing secret: that is derived from the hub's keys and the webhook's id.
	WebhookAdded struct {
		fact
		Webhook Ref    `json:"webhook"`
		Origin  string `json:"origin"` // the scheme, host and port of its URL
		// EncryptedURL is the whole URL, which is often all that it takes to post to the receiver.
		EncryptedURL []byte        `json:"encryptedUrl"`
		Kinds        []WebhookKind `json:"kinds"`
		Format       WebhookFormat `json:"format"`
		// AfterSeconds is how long a site must be offline or unhealthy before the webhook is told.
		AfterSeconds int64 `json:"afterSeconds,omitzero"`
		// Outbox names the passing stream with its position and its undelivered notices.
		Outbox string `json:"outbox"`
	}
	// WebhookRemoved ends a webhook. What it has not been sent is dropped.
	WebhookRemoved struct {
		fact
		Webhook Ref `json:"webhook"`
	}
	// WebhookTested says that someone had a test message sent.
	WebhookTested struct {
		fact
		Webhook   Ref  `json:"webhook"`
		Delivered bool `json:"delivered"`
	}
	// WebhookRestarted says that a webhook's outbox was gone, as after a restore, and that it goes on from here.
	WebhookRestarted struct {
		fact
		Webhook Ref    `json:"webhook"`
		Outbox  string `json:"outbox"`
	}
	// WebhooksTakenOver makes a run the one that sends to every webhook, until that run ends.
	WebhooksTakenOver struct {
		fact
		Run string `json:"run"`
	}
)

func addWebhooks(add func(reflect.Type, codec)) {
	add(current[WebhookAdded]("WebhookAdded", 1))
	add(current[WebhookRemoved]("WebhookRemoved", 1))
	add(current[WebhookTested]("WebhookTested", 1))
	add(current[WebhookRestarted]("WebhookRestarted", 1))
	add(current[WebhooksTakenOver]("WebhooksTakenOver", 1))
}
