// Package telemetry reads a hub's metrics, traces and logs as monitoring systems do.
package telemetry

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"sitehub/events"
	"sitehub/internal/hubhttp"
	"sitehub/test/rig"
)

func status(t *testing.T, url, token string) int {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil) // the URL is sound
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func ownSeries(hub *rig.Hub) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(hub.Metrics())), func(name string) bool { return !strings.HasPrefix(name, "sitehub_") })
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	open := "http://" + rig.FreeAddress(t)
	hub := rig.NewHub(t, "--metrics-listen", strings.TrimPrefix(open, "http://"))
	swarm, assistant := hub.Swarm(3, rig.Status), hub.Assistant("ana")
	swarm.Sites[2].Set(rig.Offline)
	rig.Eventually(t, "a site has gone", func() bool { return hub.Metrics()["sitehub_sites_connected"] == 2 })
	assistant.Call("status", `{"site":"site-00000"}`)
	assistant.Call("status", `{"site":"nowhere"}`)
	assistant.Call("status", `{"tag":"East"}`)
	assistant.Call("list_sites", `{}`)
	assistant.Call("no_such_tool", `{"site":"site-00000"}`)

	t.Run("they count what happened", func(t *testing.T) {
		metrics := hub.Metrics()
		for series, want := range map[string]float64{
			`sitehub_calls_total{code="",kind="site",outcome="done"}`:                     1,
			`sitehub_calls_total{code="not_found",kind="site",outcome="refused"}`:         2,
			`sitehub_calls_total{code="",kind="tag",outcome="done"}`:                      1,
			`sitehub_calls_total{code="",kind="part",outcome="done"}`:                     2,
			`sitehub_calls_total{code="operation_refused",kind="part",outcome="refused"}`: 1,
			`sitehub_calls_total{code="",kind="hub",outcome="done"}`:                      1,
			`sitehub_call_duration_seconds_count{kind="part"}`:                            3,
			"sitehub_sites": 3, "sitehub_tunnels": 2, "sitehub_ready": 1, "sitehub_lockdown": 0, "sitehub_log_failures_total": 0,
		} {
			if got, there := metrics[series]; !there || got != want {
				t.Errorf("%s is %v, want %v", series, got, want)
			}
		}
		if metrics["sitehub_log_events_total"] < 8 || metrics["sitehub_answer_bytes_total"] == 0 {
			t.Errorf("events or answers went uncounted: %v", metrics)
		}
	})

	t.Run("more sites and tools add no series", func(t *testing.T) {
		before := ownSeries(hub)
		swarm.Grow(10)
		for _, site := range swarm.Sites[3:] {
			assistant.Call("status", fmt.Sprintf(`{"site":%q}`, site.Label))
			assistant.Call("tool_of_"+site.Label, fmt.Sprintf(`{"site":%q}`, site.Label))
		}
		if after := ownSeries(hub); !slices.Equal(before, after) {
			t.Errorf("the series were\n%v\nand are\n%v", before, after)
		}
	})

	t.Run("they follow the conventions and are in the manual", func(t *testing.T) {
		page, err := (&hubhttp.Client{URL: open, HTTP: http.DefaultClient}).Do(t.Context(), http.MethodGet, "/metrics", nil)
		if err != nil {
			t.Fatal(err)
		}
		if problems, err := promlint.New(strings.NewReader(string(page))).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("%v %v", problems, err)
		}
		manual, _ := os.ReadFile(filepath.Join(rig.Root(), "docs", "monitoring.md"))
		for line := range strings.Lines(string(page)) {
			if strings.HasPrefix(line, "# TYPE sitehub_") {
				rig.Contains(t, string(manual), "`"+strings.Fields(line)[2]+"`")
			}
		}
	})

	t.Run("who may read them", func(t *testing.T) {
		hub.Apply("people: [{name: watcher, console: auditor}]")
		auditor := hub.Token("watcher", events.AdminAccess)
		for _, c := range []struct {
			url, token string
			want       int
		}{
			{hub.URL + "/metrics", "", http.StatusUnauthorized},
			{hub.URL + "/metrics", hub.Token("ana", events.ReadWrite), http.StatusForbidden},
			{hub.URL + "/metrics", auditor, http.StatusOK},
			{hub.URL + "/debug/pprof/heap", "", http.StatusUnauthorized},
			{hub.URL + "/debug/pprof/heap", auditor, http.StatusForbidden},
			{hub.URL + "/debug/pprof/heap", hub.AdminToken(), http.StatusOK},
			{hub.URL + "/debug/pprof/cmdline", hub.AdminToken(), http.StatusNotFound},
			{open + "/debug/pprof/heap", "", http.StatusNotFound},
		} {
			if got := status(t, c.url, c.token); got != c.want {
				t.Errorf("%s with token %.8q: HTTP %d, want %d", c.url, c.token, got, c.want)
			}
		}
	})
}
