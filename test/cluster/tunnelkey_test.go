package cluster_test

import (
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestTheNodeWithTheTunnelSignsAReadThatAnotherTook(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 2)
	holder := hub.Nodes[0].Direct()
	tap := rig.NewTap(t, holder.URL)
	holder.URL = tap.URL
	holder.NewSite("lab", rig.SampleServer+rig.MapOperators)
	elsewhere := hub.Nodes[1].Direct().Connect(hub.Token("ana", events.ReadOnly), false)
	rig.Eventually(t, "the nodes have met", func() bool { return !elsewhere.Call("get_zone_status", `{"site":"lab"}`).IsError })
	if got := tap.LastSigned(); got != "HS256 1" {
		t.Errorf("the read was signed with %s", got)
	}
}
