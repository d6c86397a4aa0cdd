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
	hub.Nodes[0].Direct().NewSite("lab", server.Settings())
	ana := hub.Nodes[1].Direct().Assistant("ana")

	var lost rig.Result
	links[0].loseOutbound(func() { lost = ana.Call("write", `{"site":"lab"}`) })
	if !lost.MayHaveRun {
		t.Fatalf("got %s", lost.Raw)
	}
	rig.Eventually(t, "the write is settled", func() bool { return stateOf(ana, lost.CallID) != projections.Pending })
	if state := stateOf(ana, lost.CallID); state != string(statement.DidNotRun) {
		t.Errorf("get_call says %q", state)
	}
}
