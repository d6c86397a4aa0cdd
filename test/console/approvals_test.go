package console

import (
	"testing"

	"sitehub/test/rig"
)

func TestAnApproverWithNoConsoleRoleDecides(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	server := rig.NewScripted(t, rig.Newest)
	server.Tool("payroll", rig.Reads, rig.Says("ok"))
	hub.NewSite("lab", server.Settings())
	hub.Apply(`
roles:
  - {name: Operators, mcpTags: [East], rules: [{tools: [payroll], effect: approve, approvers: Leads}]}
  - {name: Leads, mcpTags: [East]}
people: [{name: lea, role: Leads}]`)
	ana := hub.Assistant("ana")
	const call, job = `{"site":"lab","month":"<b>May</b>\u200b"}`, `{"tool":"payroll","tag":"East"}`
	ana.Call("payroll", call)
	jobRequest := ana.Call("start_job", job).Approval.ID

	b := newTab(t, hub)
	b.signIn("lea")
	b.await(`document.querySelector("#new-token option[value=admin]")`)
	b.open("approvals")
	b.sees("#list", "at lab", "a job at 1 site", "waiting for you")
	b.fitsAPhone("approvals")

	b.open("approvals/" + ana.Call("payroll", call).Approval.ID)
	b.sees("#arguments", `<b>May</b>\u200b`)
	rig.Inspect(b.ctx, t, "approval")
	b.press("#decision", "Approve…")
	b.press("#approve", "Approve")
	b.sees("#standing", "It runs once")
	rig.Contains(t, ana.Call("payroll", call).Text(), "ok")

	b.open("approvals/" + jobRequest)
	b.sees("#sites", "lab")
	b.press("#decision", "Deny…")
	b.fill("#deny input", "Not this month\r")
	b.sees("#request", "Denied by", "Not this month")
	b.fitsAPhone("approval-denied")
	rig.Contains(t, ana.Call("start_job", job).Text(), "Not this month")
}
