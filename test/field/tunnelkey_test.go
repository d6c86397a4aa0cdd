package field

import (
	"strings"
	"testing"

	"sitehub/test/rig"
)

func TestReadsUseTheTunnelKeyUntilTheSiteRequiresSignatures(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	done := func(*rig.ScriptedCall) string { return rig.Text("done") }
	server.Tool("read", rig.Reads, done)
	server.Tool("write", rig.Writes, done)
	hub := rig.NewHub(t)
	tap := rig.NewTap(t, hub.URL)
	tapped := new(*hub)
	tapped.URL = tap.URL
	site := tapped.NewSite("lab", server.Settings())
	ana := hub.Assistant("ana")
	signs := func(tool, want string) {
		t.Helper()
		answers(t, ana.Call(tool, atLab), "done")
		if got := tap.LastSigned(); got != want {
			t.Errorf("the %s was signed with %s, not %s", tool, got, want)
		}
	}
	signs("read", "HS256 1")
	signs("write", "EdDSA 1")

	hub.Do("keys", "rotate")
	rig.Eventually(t, "the hub uses its new keys", func() bool {
		answers(t, ana.Call("read", atLab), "done")
		return tap.LastSigned() == "HS256 2"
	})
	signs("write", "EdDSA 2")
	if tunnels := strings.Count(site.Log(), "connected to the hub"); tunnels != 1 {
		t.Errorf("the rotation took %d tunnels", tunnels)
	}

	edit(t, site, server.Settings()+"requireSignatures: true")
	rig.Eventually(t, "the site is back", func() bool { return !ana.Call("read", atLab).IsError })
	signs("read", "EdDSA 2")
}
