package jobs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/hub/admin"
	"sitehub/test/rig"
)

func TestCourse(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply("people: [{name: cy, role: Operators}, {name: di, role: Operators}]")
	revoked, cancelled, disabled, expiring := newGate("revoked", 2), newGate("cancelled", 3), newGate("disabled", 3), newGate("expiring", 0)
	watched := newGate("watched", 3)
	hub.Swarm(10, rig.Status, watched.SwarmTool, revoked.SwarmTool, cancelled.SwarmTool, disabled.SwarmTool, expiring.SwarmTool)

	t.Run("a grant removed in mid-job", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "revoked", `"concurrency":2`)
		j.awaitFinished(2)
		revoked.awaitWaiting(t, 2)
		lost := []string{label(0), label(2), label(9)} // finished, being called, and not started
		setTag := func(method string) {
			for _, site := range lost {
				rig.API[admin.Changes](hub, method, "/sites/"+site+"/tags/East", struct{}{})
			}
		}
		setTag(http.MethodDelete)
		revoked.open()
		expect(t, "groups", outline(j.await(events.JobDone).Groups), "7 done, 3 not permitted")
		for _, site := range lost {
			if text := j.assistant.Call("get_job", j.arguments()).Text(); strings.Contains(text, site) {
				t.Errorf("%s is shown: %s", site, text)
			}
		}
		expect(t, "calls at the site not started", revoked.callsAt(label(9)), 0)

		setTag(http.MethodPut)
		got := j.get()
		expect(t, "groups with the grant back", outline(got.Groups), "8 done, 1 not permitted, 1 not permitted")
		called, notCalled := got.Groups[1], got.Groups[2]
		expect(t, "the site being called", fmt.Sprint(called.Sites, called.Result == nil), "[site-00002] true")
		rig.Contains(t, called.Message, "may still have run")
		expect(t, "the site not started", fmt.Sprint(notCalled.Sites, notCalled.Message == ""), "[site-00009] true")
	})

	t.Run("another person's job looks like none", func(t *testing.T) {
		j, cy := start(t, hub.Assistant("ana"), "status"), hub.Assistant("cy")
		for _, tool := range []string{"get_job", "cancel_job"} {
			other := cy.Call(tool, j.arguments())
			expectRefusal(t, other, events.NotFound)
			expect(t, "its text", other.Text(), cy.Call(tool, `{"jobId":"none"}`).Text())
		}
		expect(t, "cy's jobs", len(rig.Structured[jobList](cy, "list_jobs", `{}`).Jobs), 0)
		j.await(events.JobDone)
		expect(t, "ana's newest job", rig.Structured[jobList](j.assistant, "list_jobs", `{}`).Jobs[0], listed{JobID: j.id, State: events.JobDone, Total: 10, Finished: 10})

		forOperators := rig.API[admin.JobDetail](hub, http.MethodGet, "/jobs/"+j.id, struct{}{})
		expect(t, "what the API shows", fmt.Sprint(forOperators.Groups[0].Count, forOperators.Groups[0].Result == nil), "10 true")
	})

	t.Run("cancelling stops the calls and keeps the answers", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "cancelled", `"concurrency":2`)
		j.awaitFinished(3)
		cancelled.awaitWaiting(t, 2)
		want := listed{JobID: j.id, State: events.JobCancelled, Total: 10, Finished: 3}
		expect(t, "the answer", j.cancel(), want)
		cancelled.awaitWaiting(t, 0)
		expect(t, "the answer to a second cancel", j.cancel(), want)
		got := j.await(events.JobCancelled)
		expect(t, "groups", outline(got.Groups), "3 done")
		rig.Contains(t, got.Note, "before every site")
		expect(t, "calls at a site not started", cancelled.callsAt(label(5)), 0)
		expect(t, "its stream", courseOf(hub, j), "JobStarted JobEnded")

		j = start(t, j.assistant, "cancelled")
		rig.Contains(t, hub.Do("jobs", "cancel", j.id), "is cancelled")
		rig.Contains(t, j.await(events.JobCancelled).Note, "an operator")
	})

	t.Run("an operator sees, restarts and cancels a job's actor", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "watched", `"concurrency":2`)
		j.awaitFinished(3)
		watched.awaitWaiting(t, 2)
		var tree []actors.Description
		for _, node := range rig.API[[]actors.Tree](hub, http.MethodGet, "/actors?match=watched", struct{}{}) {
			tree = append(tree, node.Actors...)
		}
		workers := tree[0].Crew
		expect(t, "the actor", fmt.Sprint(tree[0].Kind, " ", workers.Call, " ", workers.Finished, workers.Queued, len(tree)-1), "job "+j.id+" 3 5 2")

		hub.Do("actors", "restart", tree[0].ID)
		rig.Eventually(t, "the job goes on", func() bool { return watched.callsAt(label(3)) == 2 })
		hub.Do("actors", "cancel", j.id)
		expect(t, "groups", outline(j.await(events.JobCancelled).Groups), "3 done")
		watched.awaitWaiting(t, 0)
	})

	t.Run("disabling a person ends their jobs", func(t *testing.T) {
		j := start(t, hub.Assistant("di"), "disabled", `"concurrency":2`)
		j.awaitFinished(3)
		disabled.awaitWaiting(t, 2)
		hub.Do("person", "disable", "di")
		disabled.awaitWaiting(t, 0)
		hub.Do("person", "enable", "di")
		rig.Contains(t, j.await(events.JobStopped).Note, "disabled at the Hub")
		expect(t, "calls at a site not started", disabled.callsAt(label(5)), 0)
	})

	t.Run("a job expires, ended or not", func(t *testing.T) {
		cy := hub.Assistant("cy")
		for _, j := range []job{start(t, cy, "status", `"expiresInSeconds":2`), start(t, cy, "expiring", `"expiresInSeconds":2`)} {
			rig.Eventually(t, "the job expires", func() bool { return j.get().State == events.JobExpired })
			expect(t, "its groups", len(j.get().Groups), 0)
			rig.Eventually(t, "its end is logged", func() bool { return courseOf(hub, j) == "JobStarted JobEnded" })
		}
		expiring.awaitWaiting(t, 0)
		expect(t, "jobs listed", len(rig.Structured[jobList](cy, "list_jobs", `{}`).Jobs), 0)
	})

	t.Run("list_jobs pages", func(t *testing.T) {
		bob, ids := hub.Assistant("bob"), map[string]bool{}
		for len(ids) < 51 {
			rig.Eventually(t, "there is room for a job", func() bool {
				result := bob.Call("start_job", `{"tool":"status","tag":"East"}`)
				if !result.IsError {
					ids[rig.Decode[listed](t, result.StructuredContent).JobID] = true
				}
				return !result.IsError
			})
		}
		first := rig.Structured[jobList](bob, "list_jobs", `{}`)
		second := rig.Structured[jobList](bob, "list_jobs", "{"+cursor(first.NextCursor)+"}")
		for _, j := range append(first.Jobs, second.Jobs...) {
			delete(ids, j.JobID)
		}
		expect(t, "pages, and jobs left out", fmt.Sprint(len(first.Jobs), len(second.Jobs), len(ids)), "50 1 0")
	})
}

func TestJobsShareTheNode(t *testing.T) {
	t.Parallel()
	hub, stuck, other := rig.NewHub(t), newGate("stuck", 0), newGate("other", 0)
	hub.Apply("people: [{name: cy, role: Operators}]")
	hub.Swarm(80, rig.Status, stuck.SwarmTool, other.SwarmTool)
	ana, cy := hub.Assistant("ana"), hub.Assistant("cy")
	var first job
	for range 8 {
		first = start(t, ana, "stuck")
	}
	stuck.awaitWaiting(t, 512)
	expectRefusal(t, ana.Call("start_job", `{"tool":"status","tag":"East"}`), events.OperationRefused, "limit of 8 running jobs")

	// Every call that jobs may have is taken, by sites that do not answer.
	expect(t, "a single call", ana.Call("status", `{"site":"site-00000"}`).Text(), "ok")
	late := start(t, cy, "other")
	other.awaitWaiting(t, 64)
	other.open()
	late.await(events.JobDone)

	first.cancel()
	start(t, ana, "status").await(events.JobDone)
}
