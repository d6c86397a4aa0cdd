package telemetry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sitehub/internal/hub/webhook"
	"sitehub/test/rig"
)

func TestWebhooks(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	swarm := hub.Swarm(2, rig.Status)
	hub.Do("site", "add", "never-joined", "--tag", "East")
	ops, siem := rig.NewReceiver(t), rig.NewReceiver(t)
	secret := hub.Do("webhook", "add", "ops", "--url", ops.URL+"/hidden-path", "--on", "site.offline,site.online", "--after", "1s")
	console := hub.SignedIn("admin")
	page := func(response *http.Response, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // a page that was cut short fails its check
		return string(body)
	}
	form := url.Values{"name": {"siem"}, "url": {siem.URL}, "kinds": {"event"}}
	rig.Contains(t, page(console.PostForm(hub.URL+"/console/webhooks", form)), "whsec_")

	t.Run("a site that goes is told of, with a signature", func(t *testing.T) {
		swarm.Sites[1].Set(rig.Offline)
		delivery := ops.Await("site.offline")
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.Verify([]byte(delivery.Body), delivery.Header); err != nil {
			t.Error(err)
		}
		notice := rig.Decode[webhook.Notice](t, []byte(delivery.Body))
		if notice.Data.Total != 1 || notice.Data.Link != hub.URL+"/console/sites/site-00001" {
			t.Errorf("the message is %s", delivery.Body)
		}
	})

	t.Run("listings and metrics tell it from one that never joined", func(t *testing.T) {
		listed := hub.Assistant("ana").Call("list_sites", `{}`).Text()
		if strings.Count(listed, `"offlineSince"`) != 1 || hub.Metrics()["sitehub_sites_joined"] != 2 {
			t.Errorf("list_sites gives %s, and %v sites have joined", listed, hub.Metrics()["sitehub_sites_joined"])
		}
		rig.Contains(t, hub.Do("site", "show", "site-00001"), "Offline since")
	})

	t.Run("a dead receiver shows, and its messages outlive the hub", func(t *testing.T) {
		ops.Answer(http.StatusServiceUnavailable)
		swarm.Sites[1].Set(rig.Healthy)
		rig.Eventually(t, "the webhook fails", func() bool { return hub.Metrics()["sitehub_webhooks_failing"] == 1 })
		rig.Contains(t, hub.Do("webhook", "list"), "failing since", "HTTP 503")
		rig.Contains(t, page(console.Get(hub.URL+"/console/webhooks")), "Failing", "HTTP 503", "1 notice waiting")
		hub.Kill()
		ops.Answer(http.StatusOK)
		hub.Start()
		ops.Await("site.online")
		if taken := ops.Taken(); len(taken) != 2 {
			t.Errorf("the receiver took %v", taken)
		}
		siem.Await("RunLost")
	})

	t.Run("no redirect is followed", func(t *testing.T) {
		elsewhere := rig.NewReceiver(t)
		moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
		defer moved.Close()
		hub.Do("webhook", "add", "moved", "--url="+moved.URL, "--on", "lockdown", "--format", "slack")
		rig.Contains(t, rig.Try(t, hub.Command("webhook", "test", "moved")).Stderr, "HTTP 307", "follows no redirect")
		if taken := elsewhere.Taken(); len(taken) > 0 {
			t.Errorf("the redirect was followed with %v", taken)
		}
		rig.Contains(t, hub.Do("webhook", "remove", "moved"), "remove webhook moved")
	})

	t.Run("no secret is shown again or exported", func(t *testing.T) {
		shown := rig.Must(t, hub.Replay("export")) + hub.Do("export") + hub.Do("webhook", "list", "--json") + hub.Log() +
			page(console.Get(hub.URL+"/console/webhooks"))
		rig.Contains(t, shown, "WebhookAdded")
		if strings.Contains(shown, strings.TrimPrefix(secret, "whsec_")) || strings.Contains(shown, "hidden-path") {
			t.Error("the signing secret or the URL's path is shown")
		}
	})
}
