package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

func labelsIn(page string) []string { return between(page, `<tr id="site-`, `"`) }

func addSites(hub *rig.Hub, count int) {
	var fleet admin.Fleet
	for i := range count {
		fleet.Sites = append(fleet.Sites, admin.SiteEntry{Label: fmt.Sprintf("shop-%05d", i), Tags: &[]string{"West"}, Enabled: new(i%10 != 0)})
	}
	rig.API[admin.Changes](hub, http.MethodPost, "/fleet", fleet)
}

func TestTheDashboardCountsSortsAndPages(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	swarm, ana, v := hub.Swarm(3, rig.Status), hub.Assistant("ana"), visit(t, hub, "admin")
	addSites(hub, 400)
	ana.Call("status", `{"tag": "East"}`)
	ana.Call("status", `{"site": "site-00001", "padding": "`+strings.Repeat("x", 5000)+`"}`)
	ana.Call("no_such_tool", `{"site": "site-00002"}`)
	hub.Do("actors", "drop", "site-00000")
	shows := func(page string, parts ...string) {
		t.Helper()
		rig.Eventually(t, fmt.Sprint(page, " shows ", parts), func() bool {
			text := v.get(page)
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
		})
	}
	shows("sites/site-00000", "An operator dropped it")
	swarm.AwaitConnected()
	shows("sites", "5 calls", "1 error<", "Ready</span><b>3<", "Disabled</span><b>40<", "Not joined</span><b>360<", "1–50 of 403", `class="cells"`)
	for query, first := range map[string]string{
		"sort=bytes": "site-00001", "sort=errors": "site-00002", "sort=flaps": "site-00000", "": "shop-00000",
		"page=2": "shop-00050", "page=999": "site-00000", "page=-1": "shop-00000", "q=+P-0039": "shop-00390", "tag=East": "site-00000", "status=waiting": "shop-00001",
	} {
		rig.Eventually(t, query+" starts with "+first, func() bool { return labelsIn(v.get("sites?" + query))[0] == first })
	}

	hub.Stop() // the figures come from the log
	hub.Start()
	shows("sites", "5 calls", "1 error<")
	shows("sites/site-00002", "no_such_tool", "2 calls")
}

func BenchmarkPagesAtTenThousandSites(b *testing.B) {
	hub := rig.NewHub(b)
	addSites(hub, 10_000)
	v := visit(b, hub, "admin")
	for _, page := range []string{"sites", "sites?q=999", "sites?sort=errors", "sites/shop-05000", "roles", "tags", "audit"} {
		b.Run(page, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(v.get(page))
			}
			b.ReportMetric(float64(size), "bytes/page")
		})
	}
}
