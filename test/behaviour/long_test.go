package behaviour

import (
	"testing"
	"time"

	"sitehub/internal/hub/admin"
	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

func TestAJobGivesEachSiteItsTimeoutSeconds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sites: [{label: current, tags: [East]}, {label: older, tags: [East]}]")
	server := rig.NewScripted(t, rig.Older)
	server.Tool("slow", rig.Reads, func(*rig.ScriptedCall) string {
		time.Sleep(1200 * time.Millisecond)
		return rig.Text("finished")
	})
	w.embed(server.Settings(), "current")
	w.embedWith([]string{tunnel.CapabilityCalls, tunnel.CapabilityReceipts}, server.Settings(), "older")
	w.set(admin.Settings{SiteAnswerSeconds: new(1)})
	job := func(w *world, timeout string) string {
		command := rig.Command(w.T, "hub", "call", "--job", "--timeout-seconds", timeout, "slow", `{"tag":"East"}`)
		command.Env = append(command.Env, "HUB_URL="+w.URL, "HUB_TOKEN="+w.token("ana", "read-only"))
		output, _ := command.CombinedOutput() // a refusal exits with 1
		return string(output)
	}

	w.rule("up to an hour, where the connector can", func(t *testing.T, w *world) {
		rig.Contains(t, job(w, "3600"), `"done": 1`, "finished", "too old for a call of more than 60 seconds", "Nothing was sent")
	})
	w.rule("up to a minute, with any connector", func(t *testing.T, w *world) {
		rig.Contains(t, job(w, "60"), `"done": 2`)
	})
	w.rule("no more than an hour", func(t *testing.T, w *world) {
		rig.Contains(t, job(w, "3601"), "timeoutSeconds must be 1 to 3600")
	})
}
