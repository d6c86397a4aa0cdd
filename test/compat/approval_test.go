package compat

import (
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTheReleasedConnectorTakesAStatementThatNamesAnApprover(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("set", rig.Writes, rig.Says("set"))
	hub := newHub(t, today)
	newSite(hub, hub.URL, released, server.Settings())
	hub.Apply(`
roles:
  - {name: Operators, mcpTags: [East], rules: [{tools: [set], effect: approve, approvers: Leads}]}
  - {name: Leads, mcpTags: [East]}
people: [{name: lea, role: Leads}]`)
	ana := hub.Assistant("ana")

	id := ana.Call("set", atLab).Approval.ID
	rig.Must(t, rig.Command(t, "hub", "--url", hub.URL, "--token", hub.Token("lea", events.AdminAccess), "approvals", "approve", id))
	mustAnswer(t, ana.Call("set", atLab), "set")
	mustHaveReceipts(t, hub, "set")
}
