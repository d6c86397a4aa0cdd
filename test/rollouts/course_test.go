package rollouts

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
	"sitehub/test/rig"
)

func TestNothingIsSentWithoutThePersonsYes(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	servers := newShops()
	hub.Swarm(12, servers.tools()...)

	for _, older := range []bool{false, true} {
		value := fmt.Sprint("older: ", older)
		ana := confirming(t, hub.Connect(hub.Token("ana", events.ReadWrite), older))
		ana.replies(no)
		expectRefusal(t, ana.Call("start_rollout", setting(value)), events.ConfirmationDeclined, "Nothing was sent")
		ana.replies(`{"action":"accept","content":{"confirm":false}}`)
		expectRefusal(t, ana.Call("start_rollout", setting(value)), events.ConfirmationDeclined)
		expect(t, "writes without a yes", servers.ran(value, ""), 0)

		ana.replies(yes)
		id := ana.start(value, checking(value))
		form, forms := ana.saw()
		rig.Contains(t, form, "Run set at 12 sites?", "[masked]", "site-00009 and 2 more", "1, 2, 12",
			"at the first failure", "up to 11 sites more", "checked with get")
		expect(t, "the number of forms", forms, 3)
		done := ana.await(id, events.JobDone)
		if len(done.Groups) != 1 || done.Groups[0].Count != 12 || done.Groups[0].Check != events.CheckPassed {
			t.Errorf("the groups are %+v", done.Groups)
		}
		servers.audit(ana, id, value)
		expect(t, "the sites of the last stage", ana.do("get_job", id, `"filter":"stage == 3"`).Groups[0].Count, 10)
	}

	formless := &person{Assistant: hub.Assistant("ana"), t: t}
	waiting := rig.Structured[page](formless.Assistant, "start_rollout", setting("unseen"))
	expect(t, "the state without a form", waiting.State, events.JobWaiting)
	rig.Contains(t, waiting.Note, "/console/rollouts/"+waiting.JobID)
	rig.Contains(t, formless.Call("list_jobs", `{}`).Text(), waiting.JobID, `"rollout":true`, `"waiting"`)
	expectRefusal(t, formless.Call("resume_rollout", object(`"jobId":"`+waiting.JobID+`"`)), events.OperationRefused)
	expect(t, "the state after a cancel", formless.do("cancel_job", waiting.JobID).State, events.JobCancelled)
	expect(t, "the sites not called", formless.do("get_job", waiting.JobID).Fates[events.FateDidNotRun], 12)
	expect(t, "writes while it waited", servers.ran("unseen", ""), 0)

	reader := hub.Connect(hub.Token("ana", events.ReadOnly), false)
	expectRefusal(t, reader.Call("start_rollout", setting("x")), events.PermissionDenied, "read-only")
	for arguments, why := range map[string]string{
		setting("x", `"check":{"tool":"set","expect":"true"}`):     "takes tag",
		setting("x", `"check":{"tool":"get","expect":"data ==="}`): "check.expect",
		`{"tool":"set","tag":"East","arguments":{"site":"a"}}`:     "leave out site",
		setting("x", `"check":{"expect":"true"}`):                  "check.tool is required",
		`{"tool":"set"}`: "tag is required",
	} {
		expectRefusal(t, formless.Call("start_rollout", arguments), events.ValidationFailed, why)
	}
	for _, event := range hub.Events() {
		if strings.Contains(string(event.Body), "hunter2") {
			t.Errorf("%s holds a secret argument", event.Type)
		}
	}
}

func TestTheCourseOfARollout(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	servers := newShops()
	swarm := hub.Swarm(8, servers.tools()...)

	t.Run("a failed check halts it, and a resume calls no site twice", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		servers.inWrites(func(_ context.Context, call rig.ToolCall) {
			if call.Site == label(2) {
				servers.spoil(call.Site)
			}
		})
		id := ana.start("a", checking("a"), `"concurrency":1`)
		halted := ana.await(id, events.JobHalted)
		rig.Contains(t, halted.Note, "not as expected", "resume_rollout", projections.FilterFailed)
		rig.Contains(t, halted.Note, "The last failure was at "+label(2), "spoilt")
		expect(t, "writes before the halt", servers.ran("a", ""), 3)
		rig.Contains(t, string(ana.do("get_job", id, `"filter":"check == 'failed'"`).Groups[0].Result), "spoilt")

		ana.replies(no)
		expectRefusal(t, ana.Call("resume_rollout", object(`"jobId":"`+id+`"`)), events.ConfirmationDeclined)
		ana.await(id, events.JobHalted)
		ana.replies(yes)
		for filter, sites := range map[string]int{projections.FilterFailed: 1, projections.FilterChanged: 3, projections.FilterUntouched: 5} {
			from := fmt.Sprintf(`"sitesFrom":{"jobId":%q,"filter":%q}`, id, filter)
			expect(t, "the sites with "+filter, rig.Structured[page](ana.Assistant, "start_rollout", setting("b", from, `"dryRun":true`)).Total, sites)
		}
		rig.Contains(t, string(ana.do("resume_rollout", id).Plan), `"sites":{"count":5,`, `"maxFailures":1`)
		form, _ := ana.saw()
		rig.Contains(t, form, "To be changed, 5 sites", "The last failure was at "+label(2), "spoilt")
		if strings.Contains(rig.Must(t, hub.Replay("events", "--format", "jsonl")), "spoilt") {
			t.Error("the log has a site's answer")
		}
		expect(t, "failures at the end", ana.await(id, events.JobDone).Failures, 1)
		expect(t, "writes at the end", servers.ran("a", ""), 8)
		servers.audit(ana, id, "a")
	})

	t.Run("it pauses after a stage, and checks again after a soak", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		servers.inWrites(nil)
		id := ana.start("c", `"stages":[2,4]`, `"pauseAfterStage":1`)
		expect(t, "sites finished at the pause", ana.await(id, events.JobPaused).Finished, 2)
		ana.do("resume_rollout", id)
		ana.await(id, events.JobDone)
		_, forms := ana.saw()
		expect(t, "the number of forms", forms, 1)

		id = ana.start(fading, `"soakSeconds":1`, checking(fading))
		expect(t, "failures after the soak", ana.await(id, events.JobHalted).Failures, 1)
		expect(t, "writes before the halt", servers.ran(fading, ""), 1)
		ana.do("cancel_job", id)
	})

	t.Run("a cancel lets a write finish, and another rollout waits for its site", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		release := servers.hold("e")
		first := ana.start("e")
		servers.awaitRan(t, "e", 1)
		rig.Contains(t, hub.Do("actors"), "rollout", "set across East")
		expect(t, "the state after a cancel", ana.do("cancel_job", first).State, events.JobCancelled)
		second := ana.start("f")
		rig.Eventually(t, "the other sites are done", func() bool { return ana.do("get_job", second).Finished == 7 })
		expect(t, "writes at the busy site", servers.ran("f", label(0)), 0)
		release()
		expect(t, "the sites that ran the first", ana.await(first, events.JobCancelled).Fates[events.FateRan], 1)
		expect(t, "the sites that ran the second", ana.await(second, events.JobDone).Fates[events.FateRan], 8)
		servers.audit(ana, first, "e")
	})

	t.Run("a doubt holds up the next stage until its receipt comes", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		release := servers.hold("g")
		id := ana.start("g")
		servers.awaitRan(t, "g", 1)
		swarm.Sites[0].Set(rig.Offline)
		rig.Eventually(t, "the call is in doubt", func() bool { return len(hub.Events("--type", "DoubtRaised")) > 0 })
		release()
		expect(t, "writes during the doubt", servers.ran("g", ""), 1)
		swarm.Sites[0].Set(rig.Healthy)
		expect(t, "the sites that ran", ana.await(id, events.JobDone).Fates[events.FateRan], 8)
		servers.audit(ana, id, "g")
	})

	t.Run("an operator restarts its actor and cancels it", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		defer servers.hold("i")()
		id := ana.start("i", `"maxFailures":1`, `"pauseAfterStage":1`)
		servers.awaitRan(t, "i", 1)
		for _, node := range rig.API[[]actors.Tree](hub, http.MethodGet, "/actors?match=rollout", struct{}{}) {
			for _, actor := range node.Actors {
				if actor.Crew != nil && actor.Crew.Call == id {
					hub.Do("actors", "restart", actor.ID)
				}
			}
		}
		// The restart cuts the write short, and the next actor has its fate from the receipt.
		expect(t, "the sites that ran", ana.await(id, events.JobPaused).Fates[events.FateRan], 1)
		hub.Do("actors", "cancel", id)
		rig.Eventually(t, "it is cancelled", func() bool { return ana.do("get_job", id).State == events.JobCancelled })
		servers.audit(ana, id, "i")
	})

	t.Run("each site has the last word, when the plan is made and when it is called", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		swarm.Sites[0].RefuseRollouts()
		swarm.Sites[1].Lack(tunnel.CapabilityRollouts)
		swarm.Sites[2].Set(rig.Offline)
		rig.Eventually(t, "the plan skips the offline site", func() bool {
			return strings.Contains(ana.Call("start_rollout", setting("h", `"dryRun":true`)).Text(), "it is not connected")
		})
		dry := rig.Structured[page](ana.Assistant, "start_rollout", setting("h", `"dryRun":true`))
		rig.Contains(t, string(dry.Plan), "acceptRollouts", "too old for rollouts", `"stages":[1,5]`)

		id := ana.start("h", `"waitForSitesSeconds":604800`, `"pauseAfterStage":1`)
		ana.await(id, events.JobPaused)
		expect(t, "writes at the first site that was ready", servers.ran("h", label(3)), 1)
		swarm.Sites[4].RefuseRollouts()
		ana.do("resume_rollout", id)
		rig.Eventually(t, "only the offline site is left", func() bool { return ana.do("get_job", id).Finished == 7 })
		swarm.Sites[2].Set(rig.Healthy)
		done := ana.await(id, events.JobDone)
		expect(t, "the fates", fmt.Sprint(done.Fates, done.Failures), "map[ran:5 skipped:3] 0")
		servers.audit(ana, id, "h")
	})
}

func TestARolloutOutlivesACrashButNotARestore(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	servers := newShops()
	swarm := hub.Swarm(6, servers.tools()...)
	ana := confirming(t, hub.Assistant("ana"))

	release := servers.hold("a")
	id := ana.start("a", `"stages":["100%"]`, `"concurrency":3`, checking("a"))
	servers.awaitRan(t, "a", 3)
	hub.Kill()
	release()
	hub.Start()
	expect(t, "the sites that ran", ana.await(id, events.JobDone).Fates[events.FateRan], 6)
	servers.audit(ana, id, "a")

	if len(hub.Nodes) > 0 {
		return // a backup is restored into a data folder
	}
	swarm.AwaitConnected()
	id = ana.start("b", `"pauseAfterStage":1`)
	ana.await(id, events.JobPaused)
	backup := filepath.Join(t.TempDir(), "backup.zip")
	hub.Do("backup", backup)
	ana.do("resume_rollout", id)
	ana.await(id, events.JobDone)
	hub.Stop()
	hub.Dir = filepath.Join(t.TempDir(), "restored")
	hub.Do("restore", backup)
	hub.Start()

	halted := ana.await(id, events.JobHalted)
	expect(t, "the fates", fmt.Sprint(halted.Fates), "map[ran:1 unknown:5]")
	rig.Contains(t, halted.Note, "restored", "cannot be resumed")
	expectRefusal(t, ana.Call("resume_rollout", object(`"jobId":"`+id+`"`, `"maxFailures":6`)), events.OperationRefused, "twice")
	servers.audit(ana, id, "b")
}
