package console

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sitehub/actors"
	"sitehub/events"
	"sitehub/test/rig"
)

var waits = rig.SwarmTool{Name: "wait", Run: func(ctx context.Context, _ rig.ToolCall) string {
	<-ctx.Done()
	return "stopped"
}}

func TestAnOperatorGivesOrdersFromTheCommandLine(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`people: [{name: op, console: operator}]`)
	swarm, ana, token := hub.Swarm(1, rig.Status, waits), hub.Assistant("ana"), hub.Token("op", events.AdminAccess)
	order := func(args ...string) string {
		t.Helper()
		return rig.Must(t, rig.Command(t, "hub", slices.Concat([]string{"--url", hub.URL, "--token", token, "actors"}, args)...))
	}
	await := func(what string, holds func(actors.Description) bool) (site actors.Description) {
		t.Helper()
		rig.Eventually(t, what, func() bool {
			site = rig.Decode[[]actors.Tree](t, []byte(order("--json", "--match", "site-0")))[0].Actors[0]
			return holds(site)
		})
		return site
	}

	ended := make(chan rig.Result)
	go func() {
		result, _ := ana.Try(t.Context(), "wait", `{"site": "site-00000", "note": "not for operators"}`)
		ended <- result
	}()
	site := await("the call is in flight", func(d actors.Description) bool { return d.State == "calling" })
	rig.Contains(t, order(), "site site-00000", "call wait", "by ana", site.ID, site.Site.Calls[0].ID)
	if strings.Contains(order("--json"), "not for operators") {
		t.Error("the tree shows a call's arguments")
	}
	order("cancel", site.Site.Calls[0].ID)
	if result := <-ended; !result.IsError {
		t.Errorf("the cancelled call answered %s", result.Raw)
	}

	order("pause", "site-00000", "15m")
	rig.Contains(t, ana.Call("status", `{"site": "site-00000"}`).Text(), "paused by an operator")
	op := visit(t, hub, "op")
	rig.Contains(t, op.get("sites/site-00000"), "paused for another 15 min", "Resume")
	order("resume", "site-00000")
	rig.Contains(t, ana.Call("status", `{"site": "site-00000"}`).Text(), "ok")

	order("restart", site.ID)
	await("the actor has restarted, and its site is back", func(d actors.Description) bool {
		return d.Restarts == 1 && d.LastFailure == "restarted by an operator" && d.State == "idle"
	})
	swarm.AwaitConnected()
	rig.Contains(t, op.get("actors"), "restarted by an operator")
	rig.Contains(t, op.get("actors/profiles/goroutine?debug=1"), "goroutine profile")
	op.getting(http.StatusNotFound, "actors/profiles/cmdline")
	order("drop", "site-00000")

	var logged []string
	for _, event := range hub.Events("--person", "op") {
		if event.Stream != events.Directory && event.Stream != events.Credentials {
			logged = append(logged, event.Type)
		}
	}
	if wanted := []string{"OperatorActed", "SitePaused", "SitePaused", "OperatorActed", "OperatorActed"}; !slices.Equal(logged, wanted) {
		t.Errorf("the orders were logged as %v", logged)
	}
	if out := rig.Try(t, hub.Command("actors", "cancel", "no-such-call")); out.Status != 1 || !strings.Contains(out.Stderr, "no such") {
		t.Errorf("cancelling nothing gave %+v", out)
	}
}
