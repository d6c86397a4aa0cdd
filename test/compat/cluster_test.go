package compat

import (
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestNodesOfDifferentReleasesRelayLongMessagesBothWays(t *testing.T) {
	t.Parallel()
	for name, tunnelAtReleased := range map[string]bool{"the released node holds the tunnel": true, "today's node holds the tunnel": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := rig.NewCluster(t, 1)
			address := addReleasedNode(t, hub)
			holder, caller := hub.Nodes[0].URL, "http://"+address
			if tunnelAtReleased {
				holder, caller = caller, holder
			}

			server := rig.NewScripted(t, rig.Older)
			server.Tool("echo", rig.Reads, func(call *rig.ScriptedCall) string { return rig.Text(call.Arguments.Text("text")) })
			newSite(hub, holder, today, server.Settings()+"tools: {whole: [echo]}")
			ana := (&rig.Hub{T: t, URL: caller}).Connect(hub.Token("ana", events.ReadOnly), false)
			rig.Eventually(t, "the nodes have met", func() bool { return !ana.Call("echo", `{"site":"lab","text":"x"}`).IsError })

			long := strings.Repeat("0123456789", 100_000)
			mustAnswer(t, ana.Call("echo", `{"site":"lab","text":"`+long+`"}`), long)
		})
	}
}
