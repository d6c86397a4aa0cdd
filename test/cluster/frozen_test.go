package cluster_test

import (
	"testing"

	"sitehub/test/rig"
)

// strangers returns a frozen node, and one that has started since.
func strangers(t *testing.T) (hub *rig.Hub, elder, newcomer *rig.Node) {
	hub = rig.NewCluster(t, 2)
	elder, newcomer = hub.Nodes[0], hub.Nodes[1]
	newcomer.Stop()
	elder.Freeze()
	newcomer.Start()
	return hub, elder, newcomer
}

func TestANewcomerStaysWhenAFrozenNodeWakesDuringItsRollCall(t *testing.T) {
	t.Parallel()
	hub, elder, newcomer := strangers(t)
	logged := func(eventType string) bool { return len(hub.Events("--stream", "nodes", "--type", eventType)) > 0 }
	rig.Eventually(t, "the roll is called", func() bool { return logged("RollCalled") })
	elder.Thaw()
	rig.Eventually(t, "the roll call ends", func() bool { return logged("RunAnswered") || logged("RunLost") })
	hub.AwaitLinks()
	newcomer.Stop()
}

func TestANewcomerThatIsFrozenBeforeItsFirstLinkStartsAnew(t *testing.T) {
	t.Parallel()
	hub, elder, newcomer := strangers(t)
	newcomer.Freeze()
	run := newcomer.Run()
	elder.Thaw()
	rig.Eventually(t, "the run is logged as lost", func() bool { return hub.HasLost(run) })
	newcomer.Thaw()
	hub.AwaitLinks()
}
