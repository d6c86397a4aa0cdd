package audit_test

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitehub/internal/rawjson"
	"sitehub/internal/version"
	"sitehub/test/rig"
)

var record = flag.Bool("record", false, "add this release's fixture to testdata")

// TestRecordFixture is run once for each release; testdata/README.md says how.
func TestRecordFixture(t *testing.T) {
	if !*record {
		t.Skip("it writes to testdata, and needs -record")
	}
	if host, _ := os.Hostname(); host != "fixture" {
		t.Fatal("the log holds the host's name, so that must be `fixture`")
	}
	dir := t.TempDir()
	hub := rig.NewHub(t)
	hub.Apply(`{sites: [{label: east-lab, displayName: East Lab, tags: [East]}, {label: east-shop, tags: [East], enabled: false}, {label: west-shop, tags: [West]}]}`)
	tunnel := newGate(t, hub.URL)
	site := &rig.Site{Hub: hub, Label: "east-lab", Dir: filepath.Join(dir, "site")}
	rig.Must(t, site.Command("join", "--hub", tunnel.URL, "--invite", hub.Do("invite", "east-lab"), "--role", "Operators=admin", "--", "site", "sample"))
	site.Start()
	want := expected{Token: hub.Do("token", "create", "ana", "--access", "read-write", "--expires", "never"), Password: "a throwaway test password"}
	setPassword(t, hub, "ana", want.Password)

	ana := hub.Connect(want.Token, false)
	ana.Ask = func(context.Context, rawjson.Value) (rawjson.Value, error) {
		return rawjson.Value(`{"action":"accept","content":{"confirm":true}}`), nil
	}
	mustCall(t, ana, "get_zone_status", `{"tag":"East"}`)
	mustCall(t, ana, "set_zone_state", `{"site":"east-lab","zone":"lobby","state":"disarmed"}`)
	mustCall(t, ana, "start_job", `{"tool":"get_zone_status","tag":"East"}`)
	rig.Eventually(t, "the job has ended", func() bool { return len(hub.Events("--type", "JobEnded")) > 0 })
	ana.Call("get_zone_status", `{"site":"west-shop"}`)
	hub.Apply(`{settings: {maxPageSize: 50}, sites: [{label: west-shop, displayName: West Shop, tags: []}], people: [{name: bob, console: auditor}]}`)
	for _, command := range []string{"grant Visitors West", "revoke Visitors West", "site remove west-shop", "tag remove West", "person remove bob", "role remove Visitors", "keys rotate"} {
		hub.Do(strings.Fields(command)...)
	}

	backup := filepath.Join(dir, "backup.zip")
	hub.Do("backup", backup)
	hub.Kill()
	check(t, os.RemoveAll(hub.Dir))
	hub.Do("restore", backup)
	hub.Start()
	witness(hub, site)

	tunnel.hold(&tunnel.up)
	lost := make(chan rig.Result)
	go func() {
		result, _ := hub.Connect(want.Token, false).Try(t.Context(), "restart_controller", `{"site":"east-lab"}`)
		lost <- result
	}()
	rig.Eventually(t, "the write has run", func() bool { return strings.Contains(read(t, site.Dir, "journal.jsonl"), `"fate":"ran"`) })
	tunnel.cut()
	want.Unsettled = (<-lost).CallID
	site.Stop()
	rig.Eventually(t, "the tunnel's end is logged", func() bool { return !site.View().Connected })
	want.Sites = listSites(hub.Connect(want.Token, false))
	hub.Stop()

	check(t, os.CopyFS(filepath.Join(dir, "hub"), os.DirFS(hub.Dir)))
	rig.WriteFile(t, filepath.Join(dir, "audit.jsonl"), rig.Must(t, hub.Replay("export"))+"\n")
	rig.WriteFile(t, filepath.Join(dir, "expected.json"), string(rawjson.Indent(rawjson.Encode(want)))+"\n")
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.Contains(read(t, path), os.TempDir()) || strings.Contains(read(t, path), rig.Root())) {
			t.Fatalf("%s holds a path of this machine", path)
		}
		return err
	}))
	check(t, os.CopyFS(filepath.Join("testdata", version.Number), os.DirFS(dir))) // it writes over nothing
}
