package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestWhatAReleasedNodeAppendsIsIndexed(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 1)
	address := addReleasedNode(t, hub)

	var fleet strings.Builder
	fleet.WriteString("sites:\n")
	for i := range 1100 {
		fmt.Fprintf(&fleet, "- label: shop-%d\n", i)
	}
	file := rig.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), fleet.String())
	hub.Do("apply", file, "--url", "http://"+address, "--token", hub.AdminToken())

	rig.Eventually(t, "today's node has indexed a block", func() bool {
		return strings.Contains(rig.Must(t, hub.Replay("verify")), "Index        1000 events")
	})
	for _, label := range []string{"shop-7", "shop-1099"} {
		if found := hub.Events("--site", label); len(found) != 1 {
			t.Errorf("a search for %s finds %d events, want the one that registered it", label, len(found))
		}
	}
}
