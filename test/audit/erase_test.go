package audit_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/hub/approval"
	"sitehub/internal/hub/jobstore"
	"sitehub/internal/hub/stores"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

// callWith returns the id of the first call that has an event of a type with some text.
func callWith(hub *rig.Hub, eventType, text string) string {
	hub.T.Helper()
	for _, event := range hub.Events("--type", eventType) {
		if strings.Contains(string(event.Body), text) {
			return rig.Decode[events.Call](hub.T, event.Body).ID
		}
	}
	hub.T.Fatalf("no %s has %q", eventType, text)
	return ""
}

// filesWith names the files of a folder that hold some text.
func filesWith(t testing.TB, dir, text string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.Contains(read(t, dir, entry.Name()), text) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isStored(t testing.TB, location stores.Location, stream string) bool {
	t.Helper()
	store, err := location.OpenReadOnly(t.Context())
	check(t, err)
	defer store.Close()
	last, err := store.Last(t.Context(), stream)
	check(t, err)
	return last.Revision > 0
}

func TestErasing(t *testing.T) {
	t.Parallel()
	for name, newStore := range map[string]func(*testing.T) string{
		"SQLite":     func(t *testing.T) string { return string(stores.In(t.TempDir(), "")) },
		"PostgreSQL": func(t *testing.T) string { return pgtest.Start(t).URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testErasing(t, stores.Location(newStore(t)))
		})
	}
}

func testErasing(t *testing.T, store stores.Location) {
	hub := rig.NewHub(t, "--store", string(store))
	on := func(args ...string) rig.Output { return replay(t, append(args, "--store", string(store))...) }
	idOf := func(eventType, text string) string {
		log := history(readLog(t, store))
		return rig.Decode[events.Call](t, log[log.number(eventType, text)-1].Body).ID
	}
	erase := func(args ...string) rig.Output {
		return rig.Try(t, hub.Command(append([]string{"erase", "--reason", "request 114"}, args...)...))
	}
	expectGone := func(text string) {
		t.Helper()
		if history(readLog(t, store)).holds(text) {
			t.Errorf("the log still has %q", text)
		}
		if !store.Shared() {
			if files := filesWith(t, filepath.Dir(store.Path()), text); files != nil {
				t.Errorf("%v still have %q", files, text)
			}
		}
	}
	hub.Apply(`
roles:
  - {name: Leads, mcpTags: [East]}
  - {name: Operators, mcpTags: [East], rules: [{tools: [change], when: 'has(args.big)', effect: approve, approvers: Leads}]}
people: [{name: cy, role: Leads}]`)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	ana := hub.Assistant("ana")
	mustCall(t, ana, "change", `{"site":"east-lab", "to":"Elm Street"}`)
	mustCall(t, ana, "look", `{"tag":"East","to":"Oak Avenue"}`)
	mustCall(t, ana, "start_job", `{"tool":"look","tag":"East","where":"site.label != 'Ash Road'","arguments":{"to":"Ash Road"}}`)
	mustCall(t, ana, "look", `{"site":"east-lab","to":"Yew Close","notes":"`+strings.Repeat("Yew Close ", 600)+`"}`)
	for range 2 {
		ana.Call("change", `{"site":"east-lab","big":true,"to":"Fir Lane"}`)
	}
	hub.Assistant("cy").Call("look", `{"site":"east-lab","to":"Bay Walk"}`)
	rig.Eventually(t, "the job has ended", func() bool { return history(readLog(t, store)).number("JobEnded", "") > 0 })
	verify := []string{"verify", "--key", rootKey(hub), "--checkpoint", witness(hub, site)}

	write := idOf("CallStarted", "Elm Street")
	expect(t, erase("--call", write, "--dry-run"), 0, "Would erase the arguments of 1 call of ana")
	if !store.Shared() && filesWith(t, filepath.Dir(store.Path()), "Elm Street") == nil {
		t.Fatal("no file has the arguments after a dry run")
	}
	expect(t, erase("--call", write), 0, "Erased the arguments of 1 call of ana")
	expectGone("Elm Street")
	expect(t, on("call", write), 0, "east-lab", "change", `"[erased]"`, "ran, done", "request 114")
	rig.Contains(t, ana.Call("get_call", `{"callId":"`+write+`"}`).Text(), "ran")
	rig.Contains(t, ana.Call("list_site_calls", `{"writesOnly":true}`).Text(), write, "[erased]")

	// One site's part of a tag call has the same arguments as the whole.
	expect(t, erase("--call", idOf("CallFinished", "Oak Avenue")), 0, "2 calls of ana")
	expectGone("Oak Avenue")

	job, asked := idOf("JobStarted", "Ash Road"), idOf("ApprovalAsked", "Fir Lane")
	if !isStored(t, store, jobstore.RecordStream(job)) || !isStored(t, store, approval.TextStream(asked)) {
		t.Fatal("the whole arguments of the job or of the request for approval were never stored")
	}
	expect(t, erase("--call", job), 0, "2 calls of ana")
	expect(t, erase("--call", asked), 0, "2 calls of ana")
	expectGone("Ash Road")
	expectGone("Fir Lane")
	if isStored(t, store, jobstore.RecordStream(job)) || isStored(t, store, approval.TextStream(asked)) {
		t.Error("the whole arguments of the job or of the request for approval are still stored")
	}
	answer := ana.Call("get_job", `{"jobId":"`+job+`"}`).Text()
	if !strings.Contains(answer, "expired") || strings.Contains(answer, "Ash") {
		t.Errorf("get_job answers %s", answer)
	}

	expect(t, erase("--person", "ANA"), 0, "Erased the arguments of ")
	expectGone("Yew Close")
	expect(t, erase("--person", "ana"), 0, "Nothing is left to erase")
	expect(t, erase("--person", "anna"), 1, `there is no person "anna"`)
	if !history(readLog(t, store)).holds("Bay Walk") {
		t.Error("another person's arguments are gone")
	}

	site.Stop()
	mustCall(t, ana, "start_job", `{"tool":"look","tag":"East","waitForSitesSeconds":600}`)
	expect(t, erase("--person", "ana"), 1, "has not ended")

	backup, copied, restored := filepath.Join(t.TempDir(), "hub.zip"), string(stores.In(t.TempDir(), "")), t.TempDir()
	hub.Do("backup", backup, "--store", string(store))
	hub.Do("restore", backup, "--data", restored)
	hub.Stop()
	expect(t, on("copy", "--to", copied), 0, "the copy verifies")
	for _, flags := range [][]string{{"--store", copied}, {"--data", restored}, {"--file", save(t, "audit.jsonl", on("export").Stdout)}} {
		verified := replay(t, append(flags, verify...)...)
		expect(t, verified, 0, "Erased ", "admin erased call "+write+" of ana: request 114", "1 also bear out the logged tool")
	}
	hub.Start()
	mustCall(t, hub.Assistant("ana"), "list_jobs", `{}`)
}

func (h history) holds(text string) bool {
	for _, event := range h {
		if strings.Contains(string(event.Body), text) {
			return true
		}
	}
	return false
}

func TestKurrentDBRefusesToErase(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "--store", esdbtest.Start(t).URL())
	expect(t, rig.Try(t, hub.Command("erase", "--person", "ana", "--reason", "asked")), 1, "KurrentDB cannot", "replay copy")
}

func TestArgumentsKeptOutFromTheStart(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	hub.Apply(`roles: [{name: Operators, mcpTags: [East], rules: [{tools: [change], effect: unlogged}]}]`)
	server := newServer(t)
	server.Tool("plain", true, func(context.Context, rig.ToolCall) string { return "seen" })
	hub.NewSite("east-lab", server.Settings()+"\ntools: {unlogged: [look]}\n")
	ana := hub.Assistant("ana")
	mustCall(t, ana, "change", `{"site":"east-lab","to":"Elm Street"}`)
	mustCall(t, ana, "look", `{"site":"east-lab","to":"Elm Street"}`)
	mustCall(t, ana, "look", `{"tag":"East","to":"Elm Street"}`)
	mustCall(t, ana, "run_write_tool", `{"tool":"change","site":"east-lab","arguments":{"to":"Elm Street"}}`)
	mustCall(t, ana, "start_job", `{"tool":"look","tag":"East","arguments":{"to":"Elm Street"}}`)
	ana.Call("look", `{"site":"mistyped","to":"Elm Street"}`)
	ana.Call("run_read_tool", `{"tool":"look","site":"east-lab","to":"Elm Street"}`)
	// Naming such a tool in another's arguments hides nothing.
	mustCall(t, ana, "plain", `{"site":"east-lab","tool":"look","to":"Oak Avenue"}`)
	rig.Eventually(t, "the job has ended", func() bool { return len(hub.Events("--type", "JobEnded")) > 0 })
	write := callWith(hub, "CallStarted", "not logged")
	hub.Stop()

	if log := history(readLog(t, stores.In(hub.Dir, ""))); log.holds("Elm Street") || !log.holds("Oak Avenue") {
		t.Errorf("the log has\n%s", rig.Must(t, hub.Replay("events", "--json", "--person", "ana")))
	}
	expect(t, rig.Try(t, hub.Replay("call", write)), 0, `"[not logged]"`, "ran, done")
	expect(t, rig.Try(t, hub.Replay("verify")), 0, "2 also bear out the logged tool, and 0 of those")
}

func TestErasingReachesArchives(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	ana := hub.Assistant("ana")
	mustCall(t, ana, "change", `{"site":"east-lab","to":"Elm Street"}`)
	mustCall(t, ana, "change", `{"site":"east-lab","to":"Oak Avenue"}`)
	write, kept := callWith(hub, "CallStarted", "Elm Street"), witness(hub, site)
	folder, moved := filepath.Join(t.TempDir(), "archive"), filepath.Join(t.TempDir(), "moved")
	hub.Do("prune", "--before", now(), "--archive", folder)
	mustCall(t, ana, "look", `{"site":"east-lab","to":"Ash Road"}`)
	if history(readLog(t, stores.In(hub.Dir, ""))).holds("Elm Street") {
		t.Fatal("the call was not pruned")
	}
	erase := func(args ...string) rig.Output {
		return rig.Try(t, hub.Command(append([]string{"erase", "--reason", "asked"}, args...)...))
	}
	expectHistory := func(has, lacks string) {
		t.Helper()
		all := rig.Must(t, hub.Replay("events", "--json", "--archive", folder))
		if !strings.Contains(all, has) || strings.Contains(all, lacks) {
			t.Errorf("the history should have %q and not %q:\n%s", has, lacks, all)
		}
	}

	expect(t, erase("--call", write), 0, "1 call of ana")
	expectHistory("Oak Avenue", "Elm Street")

	check(t, os.Rename(folder, moved))
	expect(t, erase("--person", "ana"), 0, "1 call of ana", "may remain in an archive")
	check(t, os.Rename(moved, folder))
	expectHistory("Oak Avenue", "Ash Road")
	expect(t, erase("--person", "ana"), 0, "1 call of ana")
	expectHistory(write, "Oak Avenue")

	hub.Stop()
	verify := []string{"verify", "--key", rootKey(hub), "--checkpoint", kept}
	expect(t, rig.Try(t, hub.Replay(verify...)), 0, "Erased       1,")
	expect(t, rig.Try(t, hub.Replay(append(verify, "--archive", folder)...)), 0, "Erased       3,", "no event is missing")
	for erased, flags := range map[string][]string{"1": nil, "3": {"--archive", folder}} {
		part := rig.Must(t, hub.Replay(append([]string{"export", "--site", "east-lab"}, flags...)...))
		expect(t, replay(t, "verify", "--file", save(t, "part.jsonl", part), "--key", rootKey(hub)), 0, "This part", "Erased       "+erased)
	}
}
