package audit_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitehub/internal/hub/prune"
	"sitehub/internal/testkit/biglog"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/test/rig"
)

func TestAHubIsPrunedWhileItServes(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *rig.Hub{
		"one node":  func(t *testing.T) *rig.Hub { return rig.NewHub(t) },
		"two nodes": func(t *testing.T) *rig.Hub { return rig.NewCluster(t, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pruneWhileServing(t, start(t))
		})
	}
}

func pruneWhileServing(t *testing.T, hub *rig.Hub) {
	site := hub.NewSite("lab", newServer(t).Settings())
	ana := hub.Assistant("ana")
	work := func(note string) {
		for _, tool := range []string{"look", "change", "look"} {
			mustCall(t, ana, tool, `{"site":"lab","note":"`+note+`"}`)
		}
	}
	work("early")
	kept := witness(hub, site)
	site.Stop() // so the newest checkpoint that it has is about to be pruned
	hub.Do("tag", "add", "North")
	hub.Do("checkpoint")
	hub.Do("tag", "add", "South")

	archive := filepath.Join(t.TempDir(), "archive")
	expect(t, rig.Try(t, hub.Command("prune", "--before", now())), 2, "--no-archive to discard them")
	expect(t, rig.Try(t, hub.Command("prune", "--before", "2999-01-01", "--no-archive")), 1, "must not be in the future")
	expect(t, rig.Try(t, hub.Command("prune", "--before", now(), "--archive", archive)), 0, "Pruned ", "segments: 1")
	site.Start()
	work("late")
	rig.Contains(t, ana.Call("get_call", `{"callId":"019b5a0e-7c1d-7e55-8a3f-2f6d1c9e4b70"}`).Text(), "prunes old calls", "may have run")

	run := func(args ...string) rig.Output { return rig.Try(t, hub.Replay(args...)) }
	expect(t, run("verify", "--checkpoint", kept), 0, "Prunings     1 declared", "0 discarded", "give --archive")
	expect(t, run("verify", "--checkpoint", kept, "--archive", archive), 0, "no event is missing", "Receipts     2")
	expect(t, run("verify", "--archive", t.TempDir()), 1, "is in no archive that was given")
	expect(t, run("events", "--stream", "prunings"), 0, "admin", "and keep them in "+archive)
	writes := []string{"events", "--type", "CallStarted", "--format", "jsonl"}
	if alone := run(writes...); strings.Contains(alone.Stdout, "early") || !strings.Contains(alone.Stderr, "Give --archive") {
		t.Errorf("without the archive, the writes are %+v", alone)
	}
	whole := run(append(writes, "--archive", archive)...)
	expect(t, whole, 0, "early", "late")
	shipping := slices.Concat(writes, []string{"--archive", archive, "--cursor-file", filepath.Join(t.TempDir(), "cursor")})
	if first, again := run(shipping...), run(shipping...); first.Stdout != whole.Stdout || again.Stdout != "" || again.Status != 0 {
		t.Errorf("with a cursor, the writes are %+v and then %+v", first, again)
	}
	bundle := save(t, "pruned.jsonl", run("export").Stdout)
	expect(t, replay(t, "verify", "--file", bundle, "--key", rootKey(hub)), 0, "were not read")
	expect(t, replay(t, "verify", "--file", bundle, "--archive", archive), 0, "no event is missing")

	backup, restored := filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(t.TempDir(), "restored")
	hub.Do("backup", backup)
	rig.Must(t, rig.Command(t, "hub", "restore", "--data", restored, backup))
	expect(t, replay(t, "verify", "--data", restored, "--archive", archive), 0, "no event is missing", "Declared gap")

	hub.Stop()
	if hub.Postgres != nil {
		expect(t, run("copy", "--to", hub.Postgres.URL(t)), 0, "the copy verifies")
		expect(t, run("copy", "--to", esdbtest.Start(t).URL()), 1, "KurrentDB cannot")
	}
	hub.Start()
	site.AwaitConnected()
	work("after a restart")
	if alarms := hub.Events("--type", "LossDetected"); len(alarms) > 0 {
		t.Errorf("a pruned seal was taken for a loss: %+v", alarms)
	}
}

func TestTheSettingsPruneDaily(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), rig.FreeAddress(t)
	biglog.Write(t, dir, "", biglog.Shape{Events: 600, EventsPerDay: 100, Sites: 2, People: 2})
	hub := &rig.Hub{T: t, Dir: dir, URL: "http://" + address}
	serve := func() {
		hub.Process = rig.Start(t, hub.Command("serve", "--listen", address))
		hub.Await("the hub is ready")
	}
	serve()
	expect(t, rig.Try(t, hub.Command("settings", "set", "retentionDays=2")), 1, "must say where pruned events go")
	expect(t, rig.Try(t, hub.Command("settings", "set", "retentionDays=2", "archive=none")), 0, "retentionDays 2, archive none", "discard for good")
	hub.Stop() // a node looks at its start, and then only once a minute
	serve()
	hub.Await("pruned the event log")
	if status := rig.API[prune.Status](hub, "GET", "/prune", struct{}{}); status.Events < 200 || status.Events > 450 {
		t.Errorf("of six days with 100 events each, it pruned %+v", status)
	}
	expect(t, rig.Try(t, hub.Replay("verify")), 0, "0 archived")
	expect(t, rig.Try(t, hub.Replay("who", "--site", biglog.Site(0), "--at", "4d")), 0, "have been discarded")
}

func TestKurrentDBRefusesToPrune(t *testing.T) {
	t.Parallel()
	hub := rig.NewClusterOn(t, esdbtest.Start(t).URL(), 1)
	expect(t, rig.Try(t, hub.Command("prune", "--before", now(), "--no-archive")), 1, "KurrentDB cannot")
	expect(t, rig.Try(t, hub.Command("settings", "set", "retentionDays=9", "archive=none")), 1, "KurrentDB cannot")
}
