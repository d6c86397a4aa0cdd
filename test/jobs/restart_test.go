package jobs

import (
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestJobOutlivesItsHub(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig.Process){"killed": (*rig.Process).Kill, "stopped": (*rig.Process).Stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub, slow := rig.NewHub(t), newGate("slow", 25)
			swarm := hub.Swarm(60, slow.SwarmTool)
			j := start(t, hub.Assistant("ana"), "slow", `"concurrency":8`, `"arguments":{"token":"kept"}`)
			j.awaitFinished(25)
			slow.awaitWaiting(t, 8)
			late := swarm.Sites[40]
			end(hub.Process)
			late.Set(rig.Offline)
			slow.open()

			hub.Start()
			j.assistant = hub.Assistant("ana")
			j.awaitFinished(59)
			late.Set(rig.Healthy)
			got := j.await(events.JobDone)
			expect(t, "groups", outline(got.Groups), "60 done")
			rig.Contains(t, string(got.Groups[0].Result), "kept")
			j.expectEachOnce(swarm)
			for i, site := range swarm.Sites {
				want := 1
				if 25 <= i && i < 33 { // being called when the hub ended
					want = 2
				}
				expect(t, "calls at "+site.Label, slow.callsAt(site.Label), want)
			}
			expect(t, "its stream", courseOf(hub, j), "JobStarted JobResumed JobEnded")
			rig.Must(t, hub.Replay("verify"))
		})
	}
}
