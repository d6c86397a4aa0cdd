package console

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sitehub/test/rig"
)

var energy = rig.SwarmTool{Name: "energy", Run: func(_ context.Context, call rig.ToolCall) string {
	return fmt.Sprintf(`{"kwh": 1%s.5}`, strings.TrimPrefix(call.Site, "site-000"))
}}

func TestAPersonStartsAJobAndComputesOverIt(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(5, energy)
	ana := visit(t, hub, "ana")
	rig.Contains(t, ana.get("jobs"), "Start a job", `<option value="energy">`)
	rig.Contains(t, ana.post(http.StatusBadRequest, "jobs", "tool", "energy", "where", "site.label = 1"), "write == to compare")
	started := ana.post(ok, "jobs", "tool", "energy", "where", `site.label != "site-00000"`, "timeoutSeconds", "50")
	job := between(started, `data-next="/console/jobs/`, `"`)[0]
	page := "jobs/" + job
	ana.shows(page+"?value=data.kwh&order=desc&limit=2&stats=true", ">412</td>", `id="histogram"`, "2 of 4 matching sites", "row-site-00004")
	rig.Contains(t, ana.get(page+"?diff=true"), "difference", "/kwh\n- 101.5")
	rig.Contains(t, ana.get(page+"?value=data.kw"), "no such key: kw", `name="value"`)
	if got := ana.get(page + "/answers.csv?value=data.kwh&filter=data.kwh>104"); got != "site,outcome,value,message\nsite-00004,done,104.5,\n" {
		t.Errorf("the CSV is %q", got)
	}

	admin := visit(t, hub, "admin")
	ana.shows(page, "Each site has</dt><dd>50 s")
	lacks(t, admin.shows("audit/calls/"+job, "energy across 4 chosen sites", "sites where", "Each site has</dt><dd>50 s"), "All sites</span>")
	lacks(t, admin.get(page+"?value=data.kwh&stats=true"), "104.5")
	lacks(t, admin.get(page+"/answers.csv"), "104.5")
	visit(t, hub, "bob").getting(http.StatusNotFound, page+"/answers.csv")
}
