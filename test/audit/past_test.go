package audit_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hubhttp"
	"sitehub/projections"
	"sitehub/test/rig"
)

var (
	seeds   = flag.Int("histories", 2, "how many random histories to replay")
	changes = flag.Int("changes", 30, "how many changes each history has")
)

type listing struct {
	Sites      []projections.ListedSite `json:"sites"`
	NextCursor string                   `json:"nextCursor"`
	Note       string                   `json:"note"`
}

func listSites(assistant *rig.Assistant) listing {
	all := listing{Sites: []projections.ListedSite{}}
	for arguments := `{}`; ; {
		page := rig.Structured[listing](assistant, "list_sites", arguments)
		if all.Sites, all.Note = append(all.Sites, page.Sites...), page.Note; page.NextCursor == "" {
			return all
		}
		arguments = fmt.Sprintf(`{"cursor":%q}`, page.NextCursor)
	}
}

// A wanderer changes a hub at random. Each change is in effect when it returns.
type wanderer struct {
	*rand.Rand
	hub      *rig.Hub
	swarm    *rig.Swarm
	lab      *rig.Site
	server   *rig.Server
	restarts int
}

func (w *wanderer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// api makes a request that the hub may well refuse, as when a name is taken.
func (w *wanderer) api(method, path, body string) {
	client := &hubhttp.Client{URL: w.hub.URL, Token: w.hub.AdminToken(), HTTP: http.DefaultClient}
	_, err := client.Do(w.hub.T.Context(), method, admin.Prefix+path, []byte(body))
	if problem, refused := errors.AsType[*hubhttp.Problem](err); err != nil && (!refused || problem.Status >= 500) {
		w.hub.T.Fatalf("%s %s: %v", method, path, err)
	}
}

func (w *wanderer) change() {
	site, tag := w.pick("lab", "site-00000", "site-00001", "site-00002", "spare-a", "spare-b"), w.pick("East", "West", "North")
	role, mostly := w.pick("Operators", "Operators", "Visitors"), w.pick(http.MethodPut, http.MethodPut, http.MethodDelete)
	switch w.IntN(12) {
	case 0:
		w.api(mostly, "/roles/"+role+"/grants/"+w.pick(tag, "All%20sites"), "")
	case 1, 2:
		w.api(mostly, "/sites/"+site+"/tags/"+tag, "")
	case 3:
		w.api(http.MethodPatch, "/sites/"+site, fmt.Sprintf(`{"enabled":%t,"displayName":"Name %d"}`, w.IntN(2) == 0, w.IntN(100)))
	case 4:
		w.api(http.MethodPost, "/sites", fmt.Sprintf(`{"label":%q,"tags":[%q]}`, w.pick("spare-a", "spare-b"), tag))
	case 5:
		w.api(http.MethodDelete, w.pick("/sites/spare-a", "/sites/spare-b", "/tags/North"), "")
		w.api(http.MethodPost, "/tags", `{"name":"North"}`)
	case 6:
		w.api(http.MethodPatch, "/people/"+w.pick("ana", "bob"), fmt.Sprintf(`{"role":%q}`, w.pick(role, role, "")))
	case 7:
		w.api(http.MethodPatch, "/settings", fmt.Sprintf(`{"maxPageSize":%d}`, 1+w.IntN(4)))
	case 8, 9:
		w.connect(w.swarm.Sites[w.IntN(len(w.swarm.Sites))])
	case 10:
		w.editLab()
	case 11:
		w.restart()
	}
}

func (w *wanderer) connect(site *rig.SwarmSite) {
	mode := rig.Healthy
	if site.Connected() {
		mode = rig.Offline
	}
	site.Set(mode)
	view := rig.Site{Hub: w.hub, Label: site.Label}
	rig.Eventually(w.hub.T, "the hub has seen the tunnel change", func() bool {
		return site.Connected() == (mode == rig.Healthy) && view.View().Connected == (mode == rig.Healthy)
	})
}

func (w *wanderer) editLab() {
	useHub, accept, hubRole := w.IntN(3) > 0, w.IntN(3) > 0, w.pick("Operators", "Visitors", "*")
	w.lab.Edit(fmt.Sprintf("servers: {main: {url: '%s'}}\nhubSignIn: {useHub: %t, acceptMcpCalls: %t, roleMap: [{hubRole: '%s', siteRole: viewer}]}\n", w.server.URL, useHub, accept, hubRole))
	rig.Eventually(w.hub.T, "the hub has the new settings", func() bool {
		report := w.lab.View().Report
		return report.UseHub == useHub && report.AcceptMCPCalls == accept && report.RoleMap[0] == events.RoleMapEntry{HubRole: hubRole, SiteRole: "viewer"}
	})
}

// restart kills the hub, with the swarm away so that no tunnel opens behind the test's back.
func (w *wanderer) restart() {
	if w.restarts++; w.restarts > 1 {
		return
	}
	w.hub.Kill()
	for _, site := range w.swarm.Sites {
		site.Set(rig.Offline)
	}
	w.hub.Start()
	w.lab.AwaitConnected()
}

func TestReplaySitesSaysWhatListSitesSaid(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			hub, server := rig.NewHub(t), newServer(t)
			w := &wanderer{Rand: rand.New(rand.NewPCG(4, uint64(seed))), hub: hub, server: server, swarm: hub.Swarm(3, rig.Status), lab: hub.NewSite("lab", server.Settings())}
			assistants := map[string]*rig.Assistant{"ana": hub.Assistant("ana"), "bob": hub.Assistant("bob")}
			type moment struct {
				person, at string
				said       listing
			}
			var moments []moment // each at which an answer changed, and some at which it did not
			last := map[string]listing{}
			for range *changes {
				w.change()
				for _, person := range []string{"ana", "bob"} {
					said := listSites(assistants[person])
					if w.IntN(8) == 0 || !reflect.DeepEqual(said, last[person]) {
						moments = append(moments, moment{person, time.Now().Format(time.RFC3339Nano), said})
					}
					last[person] = said
				}
			}

			sources := [][]string{nil, {"--file", save(t, "audit.jsonl", rig.Must(t, hub.Replay("export")))}}
			for _, m := range moments {
				args := append([]string{"sites", "--json", "--person", m.person, "--at", m.at}, sources[w.IntN(2)]...)
				if got := rig.Decode[listing](t, []byte(rig.Must(t, hub.Replay(args...)))); !reflect.DeepEqual(got, m.said) {
					t.Fatalf("replay %s\nsays %+v\nlist_sites said %+v", strings.Join(args, " "), got, m.said)
				}
			}
			if len(moments) < *changes/3 {
				t.Errorf("only %d moments were compared", len(moments))
			}
		})
	}
}
