package jobs

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/projections"
	"sitehub/test/rig"
)

const approvingFleet = `
roles:
  - name: Operators
    mcpTags: [East]
    rules: [{tools: [wipe, payroll], effect: approve, approvers: Leads, message: Name the ticket}]
  - {name: Leads, mcpTags: [East]}
people:
  - {name: lea, role: Leads}
  - {name: ana, role: Operators, console: administrator}
`

// The subtests run in order, on one hub.
func TestApprovals(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(approvingFleet)
	server := rig.NewServer(t)
	namesApprover := func(_ context.Context, call rig.ToolCall) string { return "approved by " + call.ApprovedBy }
	server.Tool("wipe", false, namesApprover)
	server.Tool("reboot", false, namesApprover)
	server.Tool("payroll", true, namesApprover)
	settings := server.Settings() + "\ntools: {needsApproval: [wipe, reboot, payroll]}\n"
	lab := hub.NewSite("lab", settings)
	shop := hub.NewSite("shop", settings)
	ana := hub.Assistant("ana")

	approvals := func(token string, args ...string) *exec.Cmd {
		return rig.Command(t, "hub", append([]string{"--url", hub.URL, "--token", token, "approvals"}, args...)...)
	}
	lea := hub.Token("lea", events.AdminAccess)
	ask := func(t *testing.T, tool, arguments string) string {
		t.Helper()
		refused := ana.Call(tool, arguments)
		if refused.Code != events.PermissionDenied || refused.MayHaveRun || refused.Approval.State != projections.ApprovalWaiting {
			t.Fatalf("%s %s: %s", tool, arguments, refused.Raw)
		}
		rig.Contains(t, refused.Text(), "repeat the same call", "Name the ticket.", refused.Approval.URL, "/console/approvals/"+refused.Approval.ID)
		return refused.Approval.ID
	}
	fails := func(t *testing.T, command *exec.Cmd, says string) {
		t.Helper()
		if out := rig.Try(t, command); out.Status == 0 || !strings.Contains(out.Stderr, says) {
			t.Errorf("%v: want a failure with %q, got %+v", command.Args[5:], says, out)
		}
	}

	t.Run("a call runs once, after a restart, and the log tells it", func(t *testing.T) {
		padding := strings.Repeat("x", 5000)
		call := fmt.Sprintf(`{"site":"lab","a":%q,"password":"hunter2","z":"end\u202e"}`, padding)
		id := ask(t, "wipe", call)
		respelled := fmt.Sprintf(`{"z": "end\u202e", "password": "hunter2", "a": %q, "site": "lab"}`, padding)
		expect(t, "the request that a repeat joins", ask(t, "wipe", respelled), id)

		rig.Contains(t, rig.Must(t, approvals(lea, "list")), id, "waiting for you")
		rig.Contains(t, rig.Must(t, approvals(lea, "show", id)), "ana", "lab", `"password": "[masked]"`, `"end\u202e"`)
		if logged := rig.Must(t, approvals(hub.AdminToken(), "show", id)); strings.Contains(logged, "u202e") {
			t.Error("an administrator sees more than the log has")
		}
		fails(t, approvals(hub.Token("ana", events.AdminAccess), "approve", id), "nobody decides their own request")
		fails(t, approvals(hub.AdminToken(), "approve", id), "only someone of the Hub role 'Leads'")
		fails(t, approvals(hub.Token("lea", events.ReadWrite), "approve", id), "opens only /mcp")
		rig.Must(t, approvals(lea, "approve", id, "--reason", "Ticket 4411"))
		fails(t, approvals(lea, "deny", id, "--reason", "On second thoughts"), "lea has already approved it")

		hub.Stop()
		hub.Start()
		lab.AwaitConnected()
		shop.AwaitConnected()
		ask(t, "wipe", strings.Replace(call, "lab", "shop", 1))
		expect(t, "the repeat's answer", ana.Call("wipe", respelled).Text(), "approved by lea")
		if ask(t, "wipe", call) == id {
			t.Error("a third call joins the request that is spent")
		}

		repeat := rig.Decode[events.ApprovalUsed](t, hub.Events("--type", "ApprovalUsed")[0].Body).ID
		for _, either := range []string{id, repeat} {
			rig.Contains(t, rig.Must(t, hub.Replay("call", either)), "ask Leads to approve", "Ticket 4411", "use the approval "+id+", given by lea")
		}
	})

	t.Run("a denial is told with its reason", func(t *testing.T) {
		const call = `{"site":"lab","all":true}`
		id := ask(t, "wipe", call)
		fails(t, approvals(lea, "deny", id, "--reason", " "), "reason must be given")
		fails(t, approvals(lea, "deny", id, "--reason", strings.Repeat("é", 501)), "limit of 500")
		rig.Must(t, approvals(lea, "deny", id, "--reason", "Not all of it"))
		denied := ana.Call("wipe", call)
		expect(t, "the state", denied.Approval.State, projections.ApprovalDenied)
		rig.Contains(t, denied.Text(), "lea denied", "Not all of it")
	})

	t.Run("a job asks once, for its exact sites", func(t *testing.T) {
		rig.Contains(t, string(ana.Call("payroll", `{"tag":"East"}`).Raw), "use start_job")
		id := ask(t, "start_job", `{"tool":"payroll","tag":"East"}`)
		rig.Contains(t, rig.Must(t, approvals(lea, "show", id)), "lab, shop", `"sitesInAll": 2`)
		rig.Must(t, approvals(lea, "approve", id))
		ask(t, "start_job", `{"tool":"payroll","sites":["lab"]}`)

		j := start(t, ana, "payroll")
		done := j.await(events.JobDone)
		expect(t, "the sites that ran it", done.Counts[events.Done], 2)
		rig.Contains(t, string(done.Groups[0].Result), "approved by lea")
		rig.Contains(t, rig.Must(t, hub.Replay("call", j.id)), "approve the job at 2 sites", "given by lea")
		ask(t, "start_job", `{"tool":"payroll","tag":"East"}`)
	})

	t.Run("a job keeps its approval when it resumes", func(t *testing.T) {
		const waiting = `"waitForSitesSeconds":600`
		shop.Stop()
		rig.Must(t, approvals(lea, "approve", ask(t, "start_job", `{"tool":"payroll","tag":"East",`+waiting+`}`)))
		j := start(t, ana, "payroll", waiting)
		j.awaitFinished(1)
		hub.Stop()
		hub.Start()
		shop.Start()
		done := j.await(events.JobDone)
		expect(t, "the groups", outline(done.Groups), "2 done")
		rig.Contains(t, string(done.Groups[0].Result), "approved by lea")
		expect(t, "its stream", courseOf(hub, j), "JobStarted JobResumed JobEnded")
		lab.AwaitConnected()
	})

	t.Run("an offline site spends no approval", func(t *testing.T) {
		const call = `{"site":"shop","offline":true}`
		rig.Must(t, approvals(lea, "approve", ask(t, "wipe", call)))
		shop.Stop()
		rig.Eventually(t, "the hub has lost the site", func() bool { return !shop.View().Connected })
		expect(t, "the code", ana.Call("wipe", call).Code, events.OperationRefused)
		shop.Start()
		shop.AwaitConnected()
		expect(t, "the next repeat's answer", ana.Call("wipe", call).Text(), "approved by lea")
	})

	t.Run("a site demands what no rule asks for", func(t *testing.T) {
		refused := ana.Call("reboot", `{"site":"lab"}`)
		expect(t, "the code", refused.Code, events.PermissionDenied)
		rig.Contains(t, refused.Text(), "tools.needsApproval")
		rig.Contains(t, rig.Try(t, hub.Command("explain", "ana", "lab", "--tool", "reboot")).Stdout, "only with a second person's approval")
		rig.Contains(t, rig.Must(t, lab.Command("check")), "write, needsApproval")
	})

	hub.Do("checkpoint")
	rig.Must(t, hub.Replay("verify"))
}
