package cluster

import (
	"net/http"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/webhook"
	"sitehub/test/rig"
)

func TestWebhooksGoOnWhenTheirNodeIsKilled(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	siem := rig.NewReceiver(t)
	wanted := webhook.Request{Name: "siem", URL: siem.URL, Kinds: []events.WebhookKind{events.OnEveryEvent}}
	rig.API[webhook.Created](hub, http.MethodPost, "/webhooks", wanted)
	_, takenOver, _ := strings.Cut(siem.Await("WebhooksTakenOver").Body, "WebhooksTakenOver")
	_, sender, _ := strings.Cut(takenOver, `"run":"`)
	doomed, survivor := hub.Nodes[0], hub.Nodes[1]
	if strings.HasPrefix(sender, survivor.Run()) {
		doomed, survivor = survivor, doomed
	}

	siem.Answer(http.StatusServiceUnavailable)
	rig.API[admin.Changes](hub, http.MethodPost, "/tags", admin.TagView{Name: "Before"})
	doomed.Kill()
	rig.API[admin.Changes](survivor.Direct(), http.MethodPost, "/tags", admin.TagView{Name: "After"})
	siem.Answer(http.StatusOK)

	siem.Await(`"After"`)
	var all strings.Builder
	for _, delivery := range siem.Taken() {
		all.WriteString(delivery.Body)
	}
	if before := strings.Index(all.String(), `"Before"`); before < 0 || before > strings.Index(all.String(), `"After"`) {
		t.Errorf("an event was lost or is out of order in %s", all.String())
	}
}
