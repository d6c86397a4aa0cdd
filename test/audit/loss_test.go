package audit_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/keyring"
	"sitehub/internal/site/connector"
	"sitehub/internal/wire/checkpoint"
	"sitehub/test/rig"
)

// putBack replaces the named files of a stopped hub with those of an older copy of its folder.
func putBack(hub *rig.Hub, older string, names ...string) {
	hub.T.Helper()
	for _, name := range names {
		rig.WriteFile(hub.T, filepath.Join(hub.Dir, name), read(hub.T, older, name))
	}
}

func tryServing(hub *rig.Hub, flags ...string) rig.Output {
	return rig.Try(hub.T, hub.Command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
}

// alone skips a test of what only SQLite's files allow, when the suites are run against a cluster.
func alone(t *testing.T) *rig.Hub {
	hub := rig.NewHub(t)
	if hub.Nodes != nil {
		t.Skip("it needs a hub on SQLite")
	}
	return hub
}

func TestAHubRefusesALogThatLacksItsOwnCheckpointUntilAGapIsDeclared(t *testing.T) {
	t.Parallel()
	hub := alone(t)
	token := hub.Token("ana", events.ReadWrite)
	backup := filepath.Join(t.TempDir(), "hub.zip")
	hub.Do("backup", backup)
	hub.Stop()
	older := copyDir(t, hub.Dir)
	hub.Start()
	hub.Do("revoke", "Operators", "East")
	expect(t, rig.Try(t, hub.Command("declare-gap")), 1, "already running")
	hub.Stop()
	newest := copyDir(t, hub.Dir)

	// The fork is longer than the checkpoint, and has none of the revocation.
	fork := serve(t, copyDir(t, older))
	fork.Apply("tags: [a, b, c, d, e, f, g, h, i, j]")
	fork.Stop()
	for _, log := range []string{fork.Dir, older} {
		putBack(hub, log, "hub.db")
		expect(t, tryServing(hub), 1, "has lost events", "hub declare-gap")
		if read(t, hub.Dir, "checkpoint") != read(t, newest, "checkpoint") {
			t.Fatal("the checkpoint was written over")
		}
		expect(t, rig.Try(t, hub.Replay("verify")), 1, "does not verify")
	}

	expect(t, rig.Try(t, hub.Command("declare-gap", "--revoke-tokens")), 0, "every revocation since")
	hub.Start()
	if works(t, hub, token) || !works(t, hub, hub.Token("ana", events.ReadOnly)) {
		t.Error("the old token works, or a new one does not")
	}
	hub.Stop()
	kept, err := filepath.Glob(filepath.Join(hub.Dir, "checkpoint.before-gap-*"))
	if err != nil || len(kept) != 1 {
		t.Fatalf("the checkpoints set aside: %v, %v", kept, err)
	}
	expect(t, rig.Try(t, hub.Replay("verify", "--checkpoint", kept[0])), 0, "Declared gap after event", "to have been in it")

	t.Run("the gap accounts for the checkpoints of other nodes", func(*testing.T) {
		putBack(hub, newest, "checkpoint")
		hub.Start()
		hub.Stop()
	})
	t.Run("a log that is gone is restored beside its checkpoint", func(t *testing.T) {
		check(t, os.Remove(filepath.Join(hub.Dir, "hub.db")))
		expect(t, rig.Try(t, hub.Command("declare-gap")), 1, "no event log")
		expect(t, tryServing(hub), 1, "it is empty", "hub restore")
		hub.Do("restore", backup)
		hub.Start()
		hub.Stop()
		expect(t, rig.Try(t, hub.Replay("verify")), 0, "Declared gap")
	})
	t.Run("a damaged checkpoint is named", func(t *testing.T) {
		rig.WriteFile(t, filepath.Join(hub.Dir, "checkpoint"), "")
		expect(t, tryServing(hub), 1, "checkpoint is damaged")
	})
}

func TestASiteRaisesTheAlarmOnlyWithACheckpointThatTheHubSigned(t *testing.T) {
	t.Parallel()
	hub := alone(t)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	alarms := func() int { return len(hub.Events("--type", "LossDetected")) }
	alarmShows := func() bool {
		response, err := hub.SignedIn("admin").Get(hub.URL + "/console/sites")
		check(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		check(t, err)
		rig.Contains(t, string(page), "east-lab")
		return strings.Contains(string(page), "The event log has lost events")
	}
	// returnWith has the site connect with a note as the newest that it has kept.
	returnWith := func(note string) {
		site.Stop()
		check(t, checkpoint.Keep(filepath.Join(site.Dir, connector.CheckpointsFile), checkpoint.Kept{Received: time.Now(), Note: note}))
		site.Start()
		site.AwaitConnected()
	}
	early := hub.Do("checkpoint") + "\n"
	hub.Stop()
	older := copyDir(t, hub.Dir)
	hub.Start()
	hub.Do("revoke", "Operators", "East")
	late := hub.Do("checkpoint") + "\n"

	forged, err := checkpoint.Peek(late)
	check(t, err)
	forged.Count += 1000
	forged.Root[0]++
	byAnotherKey, err := forged.Sign(1, keyring.NewKey())
	check(t, err)
	for _, note := range []string{byAnotherKey, early, strings.Repeat("x", 20_000), late} {
		returnWith(note)
	}
	if alarms() != 0 || alarmShows() {
		t.Fatal("the alarm was raised on a whole log")
	}

	// With the hub's own checkpoint put back too, only the site knows.
	site.Stop()
	hub.Stop()
	putBack(hub, older, "hub.db", "checkpoint")
	hub.Start()
	site.Start()
	site.AwaitConnected()
	returnWith(late)
	if alarms() != 1 || !alarmShows() {
		t.Fatalf("%d alarms are logged; the console shows one: %t", alarms(), alarmShows())
	}
	mustCall(t, hub.Assistant("ana"), "look", `{"site":"east-lab"}`)

	hub.Stop()
	hub.Do("declare-gap")
	hub.Start()
	returnWith(late)
	if alarms() != 1 || alarmShows() {
		t.Error("the declared gap did not end the alarm")
	}
}
