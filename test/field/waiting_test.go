package field

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/test/rig"
)

// These tests mostly wait. Each starts its wait before t.Parallel, so that the others run meanwhile.

func TestKeepAlivesOutlastAProxyThatCutsIdleStreams(t *testing.T) {
	const proxyCutsAfter, personTakes = 30 * time.Second, 50 * time.Second
	server := rig.NewScripted(t, rig.Older)
	server.Tool("wipe", rig.Destroys, rig.Says("wiped"))
	hub := rig.NewHub(t)
	hub.Apply("settings: {requestTimeoutSeconds: 120}") // a busy machine adds to the person's time
	proxied := newWire(t, hub, proxyCutsAfter).hub
	site, token := proxied.NewSite("lab", server.Settings()), hub.Token("ana", events.ReadWrite)
	var results []func() rig.Result
	for _, older := range []bool{true, false} {
		a := proxied.Connect(token, older)
		a.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
			time.Sleep(personTakes)
			return rawjson.Value(yes), nil
		}
		results = append(results, begin(t, a, "wipe", atLab))
	}
	t.Parallel()

	for _, result := range results {
		answers(t, result(), "wiped")
	}
	if tunnels := strings.Count(site.Log(), "connected to the hub"); tunnels != 1 {
		t.Errorf("the site opened %d tunnels", tunnels)
	}
}

func TestServerThatNeverAnswersIsUnhealthy(t *testing.T) {
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	site, ana := lab(t, server.Settings())
	site.Hub.Apply("settings: {siteAnswerSeconds: 1}")
	server.Mute.Store(true)
	timedOut := begin(t, ana, "status", atLab)
	t.Parallel()

	refused(t, timedOut(), events.OperationRefused, "'lab' gave no answer")
	check := rig.Try(t, site.Command("check", "--wait", "1s"))
	if rig.Contains(t, check.Stdout, "FAIL server main: unhealthy"); check.Status != 1 {
		t.Errorf("site check exits with %d", check.Status)
	}
	rig.Eventually(t, "the hub knows", func() bool { return !serverHealth(site, "main").Healthy })
	rig.Contains(t, site.Hub.Do("site", "show", "lab"), "does not answer")
	console, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, site.Hub.URL+"/console/sites/lab", nil)
	rig.Contains(t, fetch(t, site.Hub.SignedIn("admin"), console), "Not working", "does not answer")

	site.Hub.Apply("settings: {siteAnswerSeconds: 60}")
	server.Mute.Store(false)
	answers(t, ana.Call("status", atLab), "ok")
	server.Tool("another", rig.Reads, nil)
	rig.Eventually(t, "it is healthy again", func() bool { return serverHealth(site, "main").Healthy })
}

func TestCallsThatAreGivenUpOnShowASilentServerToo(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("status", rig.Reads, rig.Says("ok"))
	site, ana := lab(t, server.Settings())
	server.Mute.Store(true)
	rig.Eventually(t, "the hub knows", func() bool {
		impatient, giveUp := context.WithTimeout(t.Context(), time.Second)
		defer giveUp()
		_, _ = ana.Try(impatient, "status", atLab)
		return !serverHealth(site, "main").Healthy
	})
}
