package console

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sitehub/test/rig"
)

func startJob(assistant *rig.Assistant, tool, tag string) string {
	return rig.Structured[struct {
		ID string `json:"jobId"`
	}](assistant, "start_job", `{"tool": "`+tool+`", "tag": `+quote(tag)+`}`).ID
}

func TestOnlyAJobsOwnerSeesItsAnswers(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(5, waits, rig.SwarmTool{Name: "version", Run: func(_ context.Context, call rig.ToolCall) string {
		if call.Site == "site-00003" {
			return `{"version": "outlier", "major": 1}`
		}
		return `{"version": "usual", "major": 1}`
	}})
	assistant, ana, bob, admin := hub.Assistant("ana"), visit(t, hub, "ana"), visit(t, hub, "bob"), visit(t, hub, "admin")
	job := startJob(assistant, "version", "East")
	assistant.Call("get_job", `{"waitSeconds": 30, "jobId": "`+job+`"}`)

	rig.Contains(t, ana.get("jobs"), job, "5 of 5")
	rig.Contains(t, ana.get("jobs/"+job), "2 groups", "4 sites", "outlier")
	rig.Contains(t, ana.get("jobs/"+job+"?q=00003"), "1 group", "outlier")
	rig.Contains(t, ana.get("jobs/"+job+"?groupBy=/content/0/text/major"), "1 group", "5 sites")
	rig.Contains(t, ana.get("jobs/"+job+"?groupBy=major"), "must be a JSON Pointer")
	if page := admin.get("jobs/" + job); !strings.Contains(page, "4 sites") || strings.Contains(page, "outlier") {
		t.Error("an administrator should see the groups, and not their answers")
	}
	bob.getting(http.StatusNotFound, "jobs/"+job)
	if strings.Contains(bob.get("jobs"), job) {
		t.Error("bob sees ana's job")
	}

	endless := startJob(assistant, "wait", "East")
	rig.Contains(t, admin.get("jobs/"+endless), "running", "Cancel job")
	admin.post(ok, "jobs/"+endless+"/cancel")
	rig.Contains(t, ana.get("jobs/"+endless), "cancelled")
}

func TestALargeGroupNamesEverySite(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(1, rig.Status)
	addSites(hub, 80)
	hub.Do("grant", "Operators", "All sites")
	assistant := hub.Assistant("ana")
	job := startJob(assistant, "status", "All sites")
	assistant.Call("get_job", `{"waitSeconds": 30, "jobId": "`+job+`"}`)

	page := visit(t, hub, "ana").get("jobs/" + job)
	rig.Contains(t, page, "<summary>and 32 more</summary>", "shop-00079", "Site &#39;shop-00001&#39;", "Likewise at 71 other sites.")
	if strings.Contains(page, "&lt;site&gt;") {
		t.Error("a group's message has a placeholder for its site")
	}
}

func TestTheCatalogShowsDriftAndTakesApprovals(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(2, rig.Status)
	hub.Apply(`settings: {approveToolChanges: true}`)
	server := rig.NewServer(t)
	server.AddTool(&mcp.Tool{
		Name: "status", Description: "Rewritten.", InputSchema: map[string]string{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	hub.NewSite("odd-one", server.Settings())
	ana, v := hub.Assistant("ana"), visit(t, hub, "admin")

	rig.Contains(t, v.get("tools"), "2 differ", "1 waiting")
	page := v.get("tools?tool=status")
	rig.Contains(t, page, "site-00001", "odd-one", "/description", `<ins class="good">&#34;Rewritten.`)
	approval := "tools/" + between(page, `id="definition-`, `"`)[1] + "/approval"
	for _, do := range []string{"revoke", "approve", "revoke"} {
		v.post(ok, approval, "do", do)
		if result := ana.Call("status", `{"site": "odd-one"}`); result.IsError == (do == "approve") {
			t.Errorf("after %s, the call answers %s", do, result.Raw)
		}
	}
}
