package console

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

var sets = rig.SwarmTool{Name: "set", Writes: true, Run: func(context.Context, rig.ToolCall) string { return "set" }}

const failingCheck = `"check": {"tool": "status", "expect": "text == 'never'"}`

// planRollout starts a rollout across East from an assistant that has no forms, so that it waits for the console.
func planRollout(hub *rig.Hub, person, tool string, more ...string) string {
	arguments := strings.Join(append(more, `"tag": "East"`, `"tool": `+quote(tool)), ", ")
	return rig.Structured[struct {
		ID string `json:"jobId"`
	}](hub.Connect(hub.Token(person, events.ReadWrite), false), "start_rollout", "{"+arguments+"}").ID
}

// rollOut confirms a rollout too, and waits until it is at rest.
func rollOut(hub *rig.Hub, person, tool string, more ...string) string {
	id := planRollout(hub, person, tool, more...)
	visit(hub.T, hub, person).post(ok, "rollouts/"+id+"/confirm", "question", "1")
	hub.Assistant(person).Call("get_job", `{"waitSeconds": 60, "jobId": "`+id+`"}`)
	return id
}

func TestWhoMaySeeAndSteerARollout(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`people: [{name: op, console: operator}, {name: aud, console: auditor}]`)
	hub.Swarm(4, sets, rig.SwarmTool{Name: "status", Run: func(_ context.Context, call rig.ToolCall) string {
		return "<b>jammed at " + call.Site
	}})
	ana, bob, operator, auditor := visit(t, hub, "ana"), visit(t, hub, "bob"), visit(t, hub, "op"), visit(t, hub, "aud")

	arguments := `{"password": "hunter2", "content": "` + strings.Repeat("x", 5000) + "\", \"path\": \"till\u202efnoc\"}"
	page := "rollouts/" + planRollout(hub, "ana", "set", `"arguments": `+arguments, `"soakSeconds": 600`)
	lacks(t, ana.shows(page, "waiting", "Run this plan?", "[masked]", `till\u202efnoc`, "4 not yet called"), "hunter2", "\u202e")
	lacks(t, operator.shows(page, "Nothing is sent until ana confirms", "only their first 4 KiB"), "Run this plan?", "fnoc")
	bob.getting(http.StatusNotFound, page)
	bob.post(http.StatusNotFound, page+"/cancel")
	operator.post(http.StatusForbidden, page+"/confirm", "question", "1")
	ana.post(http.StatusConflict, page+"/confirm", "question", "2")
	ana.post(ok, page+"/confirm", "question", "1")
	ana.post(http.StatusConflict, page+"/confirm", "question", "1")

	lacks(t, auditor.shows(page, "running"), "Cancel rollout")
	auditor.post(http.StatusNotFound, page+"/pause")
	operator.post(ok, page+"/pause")
	ana.shows(page, "op paused it", "Resume")
	operator.post(http.StatusForbidden, page+"/resume", "maxFailures", "0")
	ana.post(ok, page+"/resume", "maxFailures", "0")
	ana.post(ok, page+"/pause")
	formless := hub.Connect(hub.Token("ana", events.ReadWrite), false)
	resumed := formless.Call("resume_rollout", `{"jobId": "`+strings.TrimPrefix(page, "rollouts/")+`"}`)
	rig.Contains(t, resumed.Text(), "until ana confirms the resume")
	operator.post(ok, page+"/cancel")
	ana.shows(page, "op cancelled it")

	id := rollOut(hub, "ana", "set", failingCheck, `"stages": [2]`)
	page = "rollouts/" + id
	rig.Contains(t, ana.get(page), "halted", "check failed", "&lt;b&gt;jammed at site-00000", "&lt;b&gt;jammed at site-00001")
	lacks(t, operator.shows(page, "2 failed", "2 not yet called"), "jammed")
	lacks(t, auditor.shows("audit/calls/"+id, "Rollout of set", "RolloutHeld", "site-00001"), "jammed")
	ana.post(http.StatusBadRequest, page+"/resume", "maxFailures", "1") // from a page that had seen one failure
	rig.Contains(t, ana.get("rollouts"), id)
	lacks(t, bob.get("rollouts"), id)
	if halted := hub.Metrics()[`sitehub_rollouts{state="halted"}`]; halted != 1 {
		t.Errorf("the metrics count %v halted rollouts", halted)
	}

	hub.Do("revoke", "Operators", "East")
	lacks(t, ana.shows(page, "2 failed", "no longer hold"), "site-0000", "jammed")
	operator.shows(page, "site-00001")
}

// aRolloutIsSteered needs sites of its own. Signing in to its hub ends the browser's other session, so it runs last.
func aRolloutIsSteered(b *tab) {
	b.hub = rig.NewHub(b.t)
	b.hub.Swarm(2, sets)
	b.signIn("ana")
	id := planRollout(b.hub, "ana", "set", `"stages": [1]`, `"soakSeconds": 600`)
	b.open("rollouts/" + id)
	twice := func(selector, state, event string, times int) {
		b.t.Helper()
		b.clickAgain(b.click(selector))
		b.sees("#heading", state)
		b.hasEvents(times, event, id)
	}
	twice("#consent .primary", "running", "RolloutConfirmed", 1)
	b.await(`!document.getElementById("consent")`)
	b.sees("#stages", "1 of 1")
	twice("#pause button", "paused", "RolloutHeld", 1)
	b.press("#orders", "Resume…")
	twice("#resume .primary", "running", "RolloutConfirmed", 2)
	b.press("#orders", "Cancel rollout")
	b.press("#question", "Cancel rollout")
	b.sees("#heading", "cancelled")
	b.sees("#troubles", "did not run", "site-00001")
}
