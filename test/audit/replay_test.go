package audit_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/test/rig"
)

func now() string { return time.Now().Format(time.RFC3339Nano) }

func types(log []rig.Event) (names []string) {
	for _, event := range log {
		names = append(names, event.Type)
	}
	return names
}

func TestReplay(t *testing.T) {
	t.Parallel()
	hub, server := rig.NewHub(t), newServer(t)
	site := hub.NewSite("east-lab", server.Settings())
	ana, bob := hub.Assistant("ana"), hub.Assistant("bob")
	run := func(args ...string) rig.Output { return rig.Try(t, hub.Replay(args...)) }

	beforeCalls := now()
	mustCall(t, ana, "look", `{"site":"east-lab"}`)
	mustCall(t, ana, "change", `{"site":"east-lab","door":"vault"}`)
	refusal := bob.Call("change", `{"site":"east-lab"}`)
	afterCalls := now()
	hub.Do("grant", "Visitors", "All sites")
	granted := now()
	hub.Do("revoke", "Visitors", "All sites")

	t.Run("events are filtered", func(t *testing.T) {
		for filters, want := range map[string][]string{
			"--tool change --person ANA":                                          {"CallStarted", "CallFinished"},
			"--person bob --stream calls":                                         {"CallFinished"},
			"--stream call --site " + site.View().SiteIdentifier:                  {"CallStarted", "CallFinished"},
			"--site East-Lab --stream directory":                                  {"SiteRegistered", "SiteTagged", "SiteJoined"},
			"--person admin --since " + afterCalls:                                {"GrantGiven", "GrantRevoked"},
			"--type grantgiven --since 1h --until " + beforeCalls:                 {"GrantGiven"},
			"--until 2020-01-01":                                                  nil,
			"--type HubCreated --until " + time.Now().UTC().Format(time.DateOnly): {"HubCreated"},
		} {
			if got := types(hub.Events(strings.Fields(filters)...)); !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", filters, got, want)
			}
		}
	})

	t.Run("who names the role, tag and event", func(t *testing.T) {
		revision := hub.Events("--type", "GrantGiven", "--since", afterCalls)[0].Revision
		holders := rig.Decode[[]audit.Holder](t, []byte(run("who", "--json", "--site", "east-lab", "--at", granted).Stdout))
		if len(holders) != 2 || holders[0].Person != "ana" || !holders[0].CanCall || holders[0].SiteRole != "operator" ||
			holders[1].Tag != "All sites" || holders[1].Revision != revision || holders[1].CanCall || !strings.Contains(holders[1].Reason, "matches no 'Role Map' entry") {
			t.Errorf("got %+v", holders)
		}
		if out := run("who", "--site", "east-lab"); strings.Contains(out.Stdout, "bob") || !strings.Contains(out.Stdout, "ana") {
			t.Errorf("after the revoke: %s", out.Stdout)
		}
	})

	t.Run("call tells a whole story", func(t *testing.T) {
		id := rig.Decode[events.CallStarted](t, hub.Events("--type", "CallStarted")[0].Body).ID
		expect(t, run("call", id), 0, "Person      ana", "Role        Operators", `"door":"vault"`, "State       ran, done", "CallStarted", "CallFinished")
		expect(t, run("call", refusal.CallID), 0, "Person      bob", "did not run", "not_found")

		job := rig.Structured[struct {
			ID string `json:"jobId"`
		}](ana, "start_job", `{"tool":"look","tag":"East"}`).ID
		mustCall(t, ana, "get_job", fmt.Sprintf(`{"jobId":%q,"waitSeconds":30}`, job))
		rig.Eventually(t, "the job's end is logged", func() bool { return len(hub.Events("--type", "JobEnded")) > 0 })
		expect(t, run("call", job), 0, "Tool        look", "State       job done", "job starts across East (1 sites)", "east-lab", "job is done after 1 sites, 1 done")
	})

	t.Run("mistakes get a message", func(t *testing.T) {
		expect(t, run("sites", "--person", "ana", "--at", "03/01/2026"), 2, "day-month or month-day")
		expect(t, run("who", "--site", "east-lab", "--at", "2026-03-01T14:00"), 2, "time zone")
		expect(t, run("sites", "--person", "ana", "--at", "2020-01-01"), 1, "did not exist yet")
		expect(t, run("sites", "--person", "carla"), 1, `no person "carla"`)
		expect(t, run("events", "--type", "GrantRemoved"), 2, "GrantRevoked")
		expect(t, run("events", "--since", "1h", "--until", "2h"), 2, "later than")
		expect(t, run("call", "019b5a0e-7c1d-7e55-8a3f-2f6d1c9e4b70"), 1, "no call with that id")
		expect(t, run("verify", "--checkpoint", rootKey(hub)), 1, "is not whole checkpoints")
		expect(t, replay(t, "verify"), 2, "say which log")
		expect(t, replay(t, "verify", "--data", t.TempDir()), 1, "no event log")
	})

	t.Run("follow prints events as they come", func(t *testing.T) {
		following := rig.Start(t, hub.Replay("events", "--follow", "--type", "TagCreated"))
		following.Await("add tag West")
		hub.Do("tag", "add", "South")
		following.Await("add tag South")
		following.Stop()
	})

	t.Run("text stays text", func(t *testing.T) {
		const hostile = `\u001b]0;title\u0007\u009b2J\u202e\r\n`
		ana.Call("=HYPERLINK(1)", `{"site":"+1;=2`+hostile+`"}`)
		ana.Call("look\x1b[2J", `{"site":"0042"}`)
		mustCall(t, ana, "change", "{\"site\":\"east-lab\",\"note\":\"\u009b\u202e\x7f"+hostile+"\"}")
		log := hub.Events("--type", "CallStarted")
		id := rig.Decode[events.CallStarted](t, log[len(log)-1].Body).ID
		for _, args := range [][]string{{"events"}, {"events", "--format", "csv"}, {"events", "--json"}, {"call", id}, {"sites", "--person", "\x1b[2J"}} {
			out := run(args...)
			if at := strings.IndexFunc(out.Stdout+out.Stderr, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }); at >= 0 {
				t.Errorf("%q prints a control character: %.40q", args, (out.Stdout + out.Stderr)[at:])
			}
		}
		rows, err := csv.NewReader(strings.NewReader(run("events", "--format", "csv").Stdout)).ReadAll()
		check(t, err)
		cells := slices.Concat(rows...)
		for _, cell := range cells {
			if strings.IndexAny(cell, "=+-@") == 0 || strings.Contains(cell, ";=") {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
		if !slices.Contains(cells, "'=HYPERLINK(1)") || !slices.Contains(cells, "'0042") {
			t.Errorf("the hostile calls are missing from %q", cells)
		}
	})

	t.Run("the hub seals by itself, and at shutdown", func(t *testing.T) {
		verdict := func() audit.Verdict {
			return rig.Decode[struct{ audit.Verdict }](t, []byte(rig.Must(t, hub.Replay("verify", "--json")))).Verdict
		}
		rig.Eventually(t, "every event is sealed", func() bool { return verdict().Unsealed == 0 })
		hub.Do("tag", "add", "Last")
		hub.Stop()
		if v := verdict(); v.Unsealed != 0 || v.Sealed != v.Events-1 {
			t.Errorf("after a stop: %+v", v)
		}
		expect(t, run("verify", "--checkpoint", save(t, "last", hub.Do("checkpoint"))), 0, "which agree with it")
	})
}
