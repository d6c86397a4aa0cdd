package jobs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpclient"
	"sitehub/test/rig"
)

func answering(name string, text func(site string) string) rig.SwarmTool {
	return rig.SwarmTool{Name: name, Run: func(_ context.Context, call rig.ToolCall) string { return text(call.Site) }}
}

func versionAt(site string) string {
	switch site {
	case label(7), label(41):
		return "1.9"
	case label(23):
		return "2.1"
	}
	return "2.0"
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	const sites = 70
	hub, slow := rig.NewHub(t), newGate("slow", 55)
	swarm := hub.Swarm(sites, slow.SwarmTool, answering("version", versionAt),
		answering("stamped", func(site string) string { return fmt.Sprintf(`{"at":%q,"version":%q}`, site, versionAt(site)) }),
		answering("long", func(site string) string { return site + strings.Repeat(`é"`, 1000) }),
		rig.SwarmTool{Name: "set", Writes: true}, rig.SwarmTool{Name: "export", Whole: true},
	)

	t.Run("equal answers come once, largest group first", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "version")
		got := j.await(events.JobDone)
		expect(t, "groups", outline(got.Groups), "67 done, 2 done, 1 done")
		expect(t, "done", got.Counts[events.Done], sites)
		expect(t, "the outliers", fmt.Sprint(got.Groups[1].Sites, got.Groups[2].Sites), "[site-00007 site-00041] [site-00023]")
		expect(t, "sites named of the largest", len(got.Groups[0].Sites), 10)
		rig.Contains(t, string(got.Groups[1].Result), `"text":"1.9"`)
		j.expectEachOnce(swarm)

		calls := map[string]bool{}
		for _, event := range hub.Events("--type", "CallFinished") {
			if call := rig.Decode[events.Call](t, event.Body); call.Parent == j.id {
				calls[call.ID] = true
			}
		}
		expect(t, "calls logged under the job", len(calls), sites)
		expect(t, "its stream", courseOf(hub, j), "JobStarted JobEnded")
	})

	t.Run("groupBy goes into text that holds JSON", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "stamped")
		expect(t, "groups without it", len(j.await(events.JobDone).Groups), sites)
		got := j.get(`"groupBy":"/content/0/text/version"`)
		expect(t, "groups", outline(got.Groups), "67 done, 2 done, 1 done")
		expect(t, "the last one's result", string(got.Groups[2].Result), `"2.1"`)
		rig.Contains(t, j.get(`"groupBy":"/nowhere"`).Groups[0].Message, "nothing at groupBy")
		expectRefusal(t, j.assistant.Call("get_job", j.arguments(`"groupBy":"version"`)), events.ValidationFailed, "JSON Pointer")
		expectRefusal(t, j.assistant.Call("get_job", j.arguments(cursor(got.Groups[0].MoreSites))), events.ValidationFailed, "this job and groupBy")
	})

	t.Run("pages keep within the Read Cap", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "long")
		j.await(events.JobDone)
		defer hub.Do("settings", "set", "readCapBytes=262144")
		for readCap, cut := range map[int]bool{1024: true, 4096: true, 40000: false} {
			hub.Do("settings", "set", fmt.Sprint("readCapBytes=", readCap))
			for _, groupBy := range []string{`"groupBy":""`, `"groupBy":"/content/0/text"`} {
				result := j.assistant.Call("get_job", j.arguments(groupBy))
				got := rig.Decode[page](t, result.StructuredContent)
				if len(result.Raw) > readCap || got.NextCursor == "" || got.Groups[0].Cut != cut {
					t.Errorf("with a cap of %d, %d bytes: %.600s", readCap, len(result.Raw), result.StructuredContent)
				}
			}
		}
		hub.Do("settings", "set", "readCapBytes=40000")
		j.expectEachOnce(swarm)
	})

	t.Run("a wait sends progress, and a cursor keeps to the moment it was given", func(t *testing.T) {
		j := start(t, hub.Assistant("ana"), "slow", `"arguments":{"n":9007199254740993,"password":"hunter2-of-the-job"}`)
		j.awaitFinished(55)
		running := j.get(`"waitSeconds":0.1`)
		expect(t, "the state after a wait that ran out", running.State, events.JobRunning)

		var progress []string
		raw, err := j.assistant.CallTool(t.Context(), mcpclient.Call{
			Name: "get_job", Arguments: rawjson.Value(j.arguments(`"waitSeconds":60`)),
			Progress: func(params rawjson.Object) {
				progress = append(progress, fmt.Sprintf("%s/%s", params.Get("progress"), params.Get("total")))
				slow.open()
			},
		})
		if err != nil || progress[0] != "55/70" || progress[len(progress)-1] != "70/70" {
			t.Fatalf("progress %v, error %v", progress, err)
		}
		rig.Contains(t, string(raw), `"state":"done"`, "9007199254740993", "hunter2-of-the-job")
		then := j.get(cursor(running.Groups[0].MoreSites))
		expect(t, "the group as it was", fmt.Sprint(then.State, " ", outline(then.Groups)), "running 55 done")

		files, _ := filepath.Glob(filepath.Join(hub.Dir, "hub.db*"))
		for _, file := range files {
			if stored, _ := os.ReadFile(file); strings.Contains(string(stored), "hunter2-of-the-job") {
				t.Errorf("%s holds a secret argument or an answer", file)
			}
		}
	})

	t.Run("start_job checks what a tag call does", func(t *testing.T) {
		ana := hub.Assistant("ana")
		for arguments, want := range map[string][2]string{
			`{"tool":"version"}`:                                                                       {"validation_failed", "tag is required"},
			`{"tool":"version","tag":"North"}`:                                                         {"not_found", "No tag has the name 'North'"},
			`{"tool":"nothing","tag":"East"}`:                                                          {"not_found", "'nothing'"},
			`{"tool":"list_sites","tag":"East"}`:                                                       {"validation_failed", "the Hub itself"},
			`{"tool":"set","tag":"East"}`:                                                              {"validation_failed", "one site at a time"},
			`{"tool":"export","tag":"East"}`:                                                           {"validation_failed", "one site at a time"},
			`{"tool":"version","tag":"East","concurrency":0}`:                                          {"validation_failed", "1 to 256"},
			`{"tool":"version","tag":"East","concurrency":257}`:                                        {"validation_failed", "1 to 256"},
			`{"tool":"version","tag":"East","arguments":[]}`:                                           {"validation_failed", "JSON object"},
			`{"tool":"version","tag":"East","arguments":{"site":""}}`:                                  {"validation_failed", "leave out site"},
			`{"tool":"version","tag":"East","arguments":{"a":"` + strings.Repeat("x", 256<<10) + `"}}`: {"validation_failed", "256 KiB"},
		} {
			expectRefusal(t, ana.Call("start_job", arguments), events.Code(want[0]), want[1])
		}
		reader := hub.Connect(hub.Token("ana", events.ReadOnly), true)
		expectRefusal(t, reader.Call("start_job", `{"tool":"set","tag":"East"}`), events.PermissionDenied, "read-only")
		start(t, reader, "version").await(events.JobDone)

		bob := hub.Assistant("bob")
		nowhere := rig.Structured[listed](bob, "start_job", `{"tool":"version","tag":"East"}`)
		rig.Contains(t, nowhere.Note, "holds the MCP grant at no site")
		expect(t, "its total", job{t, bob, nowhere.JobID}.await(events.JobDone).Total, 0)
	})

	t.Run("hub call runs a job to its end", func(t *testing.T) {
		call := hub.Command("call", "--token", hub.Token("ana", events.ReadOnly), "--job", "--group-by", "/content/0/text/version", "stamped", `{"tag":"east"}`)
		expect(t, "groups", outline(rig.Decode[page](t, []byte(rig.Must(t, call))).Groups), "67 done, 2 done, 1 done")
		refused := rig.Try(t, hub.Command("call", "--token", hub.Token("ana", events.ReadWrite), "--job", "set", `{"tag":"East"}`))
		expect(t, "the status of a refusal", refused.Status, 1)
		rig.Contains(t, refused.Stderr, "validation_failed")
		rig.Contains(t, hub.Do("jobs"), "ana", "stamped", "70 of 70")
	})

	t.Run("sites refused for one reason are one group", func(t *testing.T) {
		for _, site := range swarm.Sites[:3] {
			site.Set(rig.Offline)
		}
		hub.Do("site", "disable", label(3))
		ana := hub.Assistant("ana")
		rig.Eventually(t, "three sites are gone", func() bool {
			return strings.Count(string(ana.Call("list_sites", `{}`).StructuredContent), `"connected":false`) == 3
		})
		groups := slices.DeleteFunc(start(t, ana, "version").await(events.JobDone).Groups, func(g group) bool { return g.Outcome == events.Done })
		expect(t, "groups", outline(groups), "3 refused, 1 refused")
		expect(t, "a message of several", groups[0].Message, "Site '<site>' is not connected to the Hub. Nothing was sent.")
		rig.Contains(t, groups[1].Message, "Site 'site-00003'", "it is disabled at the Hub")
	})
}
