package rollouts

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

var rolloutID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func TestARolloutFromTheTerminal(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	servers := newShops()
	hub.Swarm(4, servers.tools()...)
	ana := "--token=" + hub.Token("ana", events.ReadWrite)
	// run takes a line of words, and returns what it printed with the columns closed up.
	run := func(typed, line string, status int, parts ...string) string {
		t.Helper()
		command := hub.Command(strings.Fields("rollout " + line)...)
		command.Stdin = strings.NewReader(typed)
		out := rig.Try(t, command)
		if out.Status != status {
			t.Errorf("hub rollout %s: want status %d, got %+v", line, status, out)
		}
		printed := strings.Join(strings.Fields(out.Stderr+out.Stdout), " ")
		rig.Contains(t, printed, parts...)
		return printed
	}
	start := func(value string) string { return `start set {"value":"` + value + `"} --tag East ` + ana + " " }

	run("", "start set "+ana, 2, "--tag")
	run("", start("a")+"--expect true", 2, "both --check and --expect")
	run("", start("a")+"--stages 3,2", 1, "running totals")
	run("{}", "start set - --tag East "+ana, 2, "--yes")
	run("", start("a")+"--dry-run", 0, "To be changed, 4 sites", "only the plan")
	run("n\n", start("a"), 1, "Run set at 4 sites?", "did not confirm")
	run("", start("a"), 1, "cancelled")
	expect(t, "writes without a yes", servers.ran("a", ""), 0)

	done := rolloutID.FindString(run("y\n", start("a"), 0, "ran, done 4 site-00000", "ran at every site"))
	run("", "show "+done, 0, "ran, done 4 site-00000")

	servers.inWrites(func(_ context.Context, call rig.ToolCall) {
		if call.Site == label(1) {
			servers.spoil(call.Site)
		}
	})
	printed := run("", start("b")+"--yes --stages 1,2 --check get --expect data.value=='b'", 1,
		"is halted", "ran, done, check failed 1 site-00001", "pending 2")
	halted := rolloutID.FindString(printed)
	rig.Contains(t, printed, "hub rollout resume "+halted)
	run("", "list", 0, halted+" ana set halted 2 of 4 1")
	run("n\n", "resume "+halted+" "+ana, 1, "Failures so far: 1")
	run("y\n", "resume "+halted+" "+ana, 1, "not every site is done")
	expect(t, "writes after the resume", servers.ran("b", ""), 4)
	run("", "show --json "+halted+" "+ana, 1, `"failures": 1`)

	soaking := rig.Start(t, hub.Command(strings.Fields("rollout "+start("c")+"--yes --soak-seconds 600")...))
	soaking.Await("Following rollout")
	id := rolloutID.FindString(soaking.Log())
	run("", "pause "+id, 0, "is paused")
	soaking.Await("admin paused it")
	run("", "show --wait "+id, 1, "is paused")
	run("", "cancel "+id+" "+ana, 0, "is cancelled")
	run("", "cancel "+done, 0, "is done")
	run("", "show "+id+" --token="+hub.Token("bob", events.ReadWrite), 1, "not_found")
}
