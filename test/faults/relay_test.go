package faults

import (
	"testing"

	"sitehub/internal/testkit/pgtest"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
	"sitehub/test/rig"
)

func TestAWriteLostBetweenNodesIsSettledWhileItsTunnelStaysOpen(t *testing.T) {
	t.Parallel()
	hub, links := newWiredNodes(t, pgtest.Start(t).URL(t), 2)
	hub.Apply("settings: {siteAnswerSeconds: 1}")
	server := rig.NewServer(t)
	witness(t.TempDir()).equip(server)
	const rule = `
siteRoles: {operator: {access: read-write, rules: [{tools: [write], when: args.mark == "denied", effect: deny}]}}`
	hub.Nodes[0].Direct().NewSite("lab", server.Settings()+rule)
	ana := hub.Nodes[1].Direct().Assistant("ana")

	// Each node sends on a connection that it has dialled itself.
	for _, loss := range []struct {
		what, arguments string
		lose            func(meanwhile func())
	}{
		{"the call", `{"site":"lab","mark":"allowed"}`, links[0].loseOutbound},
		{"the site's refusal", `{"site":"lab","mark":"denied"}`, links[1].loseOutbound},
	} {
		rig.Eventually(t, "the nodes are linked", func() bool { return !ana.Call("read", `{"site":"lab"}`).IsError })
		var lost rig.Result
		loss.lose(func() { lost = ana.Call("write", loss.arguments) })
		if !lost.MayHaveRun {
			t.Fatalf("losing %s gave %s", loss.what, lost.Raw)
		}
		rig.Eventually(t, "the write is settled", func() bool { return stateOf(ana, lost.CallID) != projections.Pending })
		if state := stateOf(ana, lost.CallID); state != string(statement.DidNotRun) {
			t.Errorf("after losing %s, get_call says %q", loss.what, state)
		}
	}
}
