package rollouts

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
	"sitehub/test/rig"
)

const approvingFleet = `
roles:
  - {name: Operators, mcpTags: [East], rules: [{tools: [set], when: 'args.value.startsWith("risky")', effect: approve, approvers: Leads}]}
  - {name: Leads, mcpTags: [East]}
people:
  - {name: lea, role: Leads}
`

// The subtests run in order, on one hub.
func TestARolloutNeedsItsAccessAtEveryCall(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(approvingFleet)
	servers := newShops()
	swarm := hub.Swarm(4, servers.tools()...)
	lea := hub.Token("lea", events.AdminAccess)
	asLea := func(t *testing.T, args ...string) string {
		return rig.Must(t, rig.Command(t, "hub", append([]string{"--url", hub.URL, "--token", lea, "approvals"}, args...)...))
	}
	ask := func(t *testing.T, ana *person, plan string) (request string) {
		t.Helper()
		refused := ana.Call("start_rollout", plan)
		expectRefusal(t, refused, events.PermissionDenied, "'Leads'", "Nothing was sent")
		return refused.Approval.ID
	}

	t.Run("one approval is for one run of the exact plan, whichever sites are offline", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		plan := setting("risky a", checking("risky a"))
		dryRun := setting("risky a", `"dryRun":true`)
		rig.Contains(t, ana.Call("start_rollout", dryRun).Text(), "needs the approval", "'Leads'")
		request := ask(t, ana, plan)
		rig.Contains(t, asLea(t, "show", request), "risky a", label(3), `"maxFailures": 0`, "data.value ==")
		asLea(t, "approve", request)
		if ask(t, ana, setting("risky a", checking("risky a"), `"maxFailures":1`)) == request {
			t.Error("another plan joins the request")
		}
		_, forms := ana.saw()
		expect(t, "forms before the approval", forms, 0)

		swarm.Sites[0].Set(rig.Offline)
		rig.Eventually(t, "the site is offline", func() bool {
			return strings.Contains(ana.Call("start_rollout", dryRun).Text(), "it is not connected")
		})
		id := ana.start("risky a", checking("risky a"))
		form, _ := ana.saw()
		rig.Contains(t, form, "lea has approved it")
		expect(t, "the fates", fmt.Sprint(ana.await(id, events.JobDone).Fates), "map[ran:3 skipped:1]")
		servers.audit(ana, id, "risky a")
		rig.Contains(t, rig.Must(t, hub.Replay("call", id)), "by lea as Leads", request)
		if ask(t, ana, plan) == request {
			t.Error("the approval is not spent")
		}
		swarm.Sites[0].Set(rig.Healthy)
		swarm.AwaitConnected()
	})

	t.Run("a resume does not raise the limit that was approved", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		asLea(t, "approve", ask(t, ana, setting("risky b", checking("other"))))
		id := ana.start("risky b", checking("other"))
		rig.Contains(t, ana.await(id, events.JobHalted).Note, "cannot be resumed")
		refused := ana.Call("resume_rollout", object(`"jobId":"`+id+`"`))
		expectRefusal(t, refused, events.PermissionDenied, "lea approved", projections.FilterUntouched)
		ana.do("cancel_job", id)
		expect(t, "writes", servers.ran("risky b", ""), 1)
	})

	t.Run("a revoked token stops it, and the write under way is accounted for", func(t *testing.T) {
		token := rig.API[manage.Issued](hub, http.MethodPost, "/tokens", manage.TokenRequest{Person: "ana", Access: events.ReadWrite})
		servers.inWrites(func(ctx context.Context, _ rig.ToolCall) { <-ctx.Done() })
		id := confirming(t, hub.Connect(token.Secret, false)).start("c")
		servers.awaitRan(t, "c", 1)
		hub.Do("token", "revoke", token.ID)

		ana := confirming(t, hub.Assistant("ana"))
		stopped := ana.await(id, events.JobStopped)
		rig.Contains(t, stopped.Note, "revoked")
		expect(t, "the fates", fmt.Sprint(stopped.Fates), "map[did not run:3 ran:1]")
		servers.audit(ana, id, "c")
		servers.inWrites(nil)
	})

	t.Run("a site that is disabled, denied or no longer granted is skipped", func(t *testing.T) {
		ana := confirming(t, hub.Assistant("ana"))
		id := ana.start("d", `"pauseAfterStage":1`)
		ana.await(id, events.JobPaused)
		hub.Do("site", "disable", label(1))
		hub.Apply(fmt.Sprintf(`
roles: [{name: Operators, mcpTags: [East], rules: [{tools: [set], when: 'site.label == "%s"', effect: deny}]}]
sites: [{label: %s, tags: [West]}]`, label(2), label(3)))
		ana.do("resume_rollout", id)
		expect(t, "the fates", fmt.Sprint(ana.await(id, events.JobDone).Fates), "map[ran:1 skipped:3]")
		expect(t, "writes", servers.ran("d", ""), 1)
		rig.Contains(t, ana.Call("get_job", object(`"jobId":"`+id+`"`)).Text(), "disabled at the Hub", "denies it")
	})

	t.Run("an approval names and covers only the sites where a rule asked for it", func(t *testing.T) {
		const roles = `roles: [{name: Operators, mcpTags: [East, West], rules: [{tools: [set], when: '%s', effect: approve, approvers: Leads}]}]`
		hub.Apply(fmt.Sprintf(roles, `site.label == "`+label(0)+`"`))
		ana := confirming(t, hub.Assistant("ana"))
		plan := object(`"tool":"set"`, `"arguments":{"value":"e"}`, `"tag":"All sites"`, `"pauseAfterStage":1`)
		request := ask(t, ana, plan)
		shown := asLea(t, "show", request)
		rig.Contains(t, shown, label(0), `"sitesInAll": 3`)
		expect(t, "naming a site where the approver has no grant", strings.Contains(shown, label(3)), false)
		asLea(t, "approve", request)
		id := rig.Structured[page](ana.Assistant, "start_rollout", plan).JobID
		ana.await(id, events.JobPaused)

		hub.Apply(fmt.Sprintf(roles, `"East" in site.tags`))
		ana.do("resume_rollout", id)
		ana.await(id, events.JobDone)
		expect(t, "writes where a rule asked", servers.ran("e", label(0)), 1)
		expect(t, "writes where one has asked since", servers.ran("e", label(2)), 0)
		expect(t, "writes where none asks", servers.ran("e", label(3)), 1)

		hub.Apply(`people: [{name: ana, role: Leads}]`)
		asker := hub.Token("ana", events.AdminAccess)
		hub.Do("revoke", "Leads", "East")
		shown = rig.Must(t, rig.Command(t, "hub", "--url", hub.URL, "--token", asker, "approvals", "show", request))
		expect(t, "naming a site where the asker has lost the grant", strings.Contains(shown, label(0)), false)
	})
}
