package admin

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/test/rig"
)

func TestAccessEndsEverywhereAtItsTime(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Swarm(1, rig.Status, rig.SwarmTool{Name: "wait", Run: func(ctx context.Context, _ rig.ToolCall) string {
		<-ctx.Done()
		return "stopped"
	}})
	hub.Apply(`{roles: [{name: Visitors, mcpTags: [East]}], people: [{name: ana, console: auditor}]}`)
	ana := hub.Assistant("ana")
	bob := hub.Assistant("bob")
	browser := hub.SignedIn("ana")
	adminToken := hub.Token("ana", events.AdminAccess)
	ana.Call("start_job", `{"tool": "wait", "tag": "East"}`)
	before := time.Now().UTC().Format(time.RFC3339Nano)

	rig.Contains(t, hub.Do("person", "set", "ana", "--for", "1s"), "set the access of ana to end on")
	hub.Do("person", "set", "ana", "--email", "ana@example.com")
	hub.Do("grant", "Visitors", "East", "--for", "1s")
	rig.Eventually(t, "the ends are logged, and the job has stopped", func() bool {
		return len(hub.Events("--type", "PersonEnded")) == 1 && len(hub.Events("--type", "GrantEnded")) == 1 &&
			len(hub.Events("--type", "JobEnded")) == 1
	})

	if result, err := ana.Try(t.Context(), "status", `{"site": "site-00000"}`); err == nil {
		t.Errorf("ana's assistant is answered %s", result.Text())
	}
	checkpoint := hub.Command("checkpoint")
	checkpoint.Env = append(checkpoint.Env, "HUB_URL="+hub.URL, "HUB_TOKEN="+adminToken)
	rig.Contains(t, rig.Try(t, checkpoint).Stderr, "ended on")
	if sites := bob.Call("list_sites", `{}`).Text(); strings.Contains(sites, "site-00000") {
		t.Errorf("bob is listed %s", sites)
	}
	rig.Contains(t, hub.Do("role", "list"), "East (ended ")
	rig.Contains(t, hub.Do("person", "list"), "yes (ended ")

	who := rig.Must(t, hub.Replay("who", "--site", "site-00000"))
	if !strings.Contains(who, "their access ended on") || strings.Contains(who, "bob") {
		t.Errorf("replay who says\n%s", who)
	}
	rig.Contains(t, rig.Must(t, hub.Replay("sites", "--person", "bob", "--at", before)), "site-00000")

	rig.Contains(t, hub.Do("person", "set", "ana", "--until", "never"), "remove the end of the access of ana")
	if result := hub.Assistant("ana").Call("status", `{"site": "site-00000"}`); result.IsError {
		t.Errorf("after the end is lifted, ana is answered %s", result.Text())
	}
	page, err := browser.Get(hub.URL + "/console/account")
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	if page.StatusCode == http.StatusOK && page.Request.URL.Path == "/console/account" {
		t.Error("the browser's sign-in outlived the end")
	}
}

func TestAccessEndsWhileTheHubIsDown(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Do("site", "add", "lab", "--tag", "East")
	until := time.Now().Add(3 * time.Second).UTC().Truncate(time.Second)
	hub.Apply(`roles: [{name: Operators, mcpUntil: {East: ` + until.Format(time.RFC3339) + `}}]`)
	hub.Kill()
	time.Sleep(time.Until(until))

	if who := rig.Must(t, hub.Replay("who", "--site", "lab")); strings.Contains(who, "ana") {
		t.Errorf("replay who says\n%s", who)
	}
	hub.Start()
	rig.Contains(t, hub.Do("explain", "ana", "lab"), "grant for the tag East ended on "+until.Format(time.RFC3339))
}

func TestARolesRulesArePrintedAndSetFromAFile(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	file := rig.WriteFile(t, filepath.Join(t.TempDir(), "rules.yaml"), "- {tools: ['*'], effect: deny}\n- {tools: [status], effect: allow}\n")
	const warning = "Rule 2 can never match"
	rig.Contains(t, rig.Try(t, hub.Command("role", "rules", "Operators", "--file", file)).Stderr, warning)
	rig.Contains(t, rig.Try(t, hub.Command("role", "rules", "Nobody", "--file", file)).Stderr, "there is no role")

	printed := rig.Try(t, hub.Command("role", "rules", "Operators"))
	rig.Contains(t, printed.Stderr, warning)
	rig.WriteFile(t, file, printed.Stdout)
	hub.Do("role", "rules", "Operators", "--file", file)
	if set := hub.Events("--type", "RulesSet"); len(set) != 1 {
		t.Errorf("setting the printed rules makes %d events in all", len(set))
	}
	rig.WriteFile(t, file, "\xff\xfe"+strings.Join(strings.Split("rules: []", ""), "\x00")+"\x00") // as PowerShell saves it
	rig.Contains(t, hub.Do("role", "rules", "Operators", "--file", file), "none")
}
