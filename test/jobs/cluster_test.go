package jobs

import (
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestJobsOfSeveralNodes(t *testing.T) {
	t.Parallel()
	hub := rig.NewCluster(t, 3)
	cancelled, orphaned, bystander := newGate("cancelled", 4), newGate("orphaned", 10), newGate("bystander", 0)
	swarm := hub.Swarm(30, cancelled.SwarmTool, orphaned.SwarmTool, bystander.SwarmTool)
	doomed, survivor := hub.Nodes[1].Direct().Assistant("ana"), hub.Nodes[2].Direct().Assistant("ana")

	j := start(t, doomed, "cancelled", `"concurrency":3`)
	j.assistant = survivor
	expect(t, "the job that another node lists", rig.Structured[jobList](survivor, "list_jobs", `{}`).Jobs[0].JobID, j.id)
	j.awaitFinished(4)
	cancelled.awaitWaiting(t, 3)
	expect(t, "the state after another node's cancel", j.cancel().State, events.JobCancelled)
	cancelled.awaitWaiting(t, 0)

	j = start(t, doomed, "orphaned", `"concurrency":4`)
	j.assistant = survivor
	j.awaitFinished(10)
	orphaned.awaitWaiting(t, 4)
	other := start(t, survivor, "bystander", `"concurrency":1`)
	bystander.awaitWaiting(t, 1)
	hub.Nodes[1].Kill()
	orphaned.open()
	bystander.open()

	j.await(events.JobDone)
	j.expectEachOnce(swarm)
	expect(t, "its stream", courseOf(hub, j), "JobStarted JobResumed JobEnded")
	expect(t, "calls at a site that had finished", orphaned.callsAt(label(9)), 1)
	for _, g := range other.await(events.JobDone).Groups {
		if g.Outcome != events.Done && !strings.Contains(g.Message, "may still have run") {
			t.Errorf("a surviving node's job did not wait for the lost node's sites: %+v", g)
		}
	}
}
