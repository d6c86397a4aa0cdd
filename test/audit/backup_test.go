package audit_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sitehub/events"
	"sitehub/test/rig"
)

func works(t *testing.T, hub *rig.Hub, token string) bool {
	return rig.Try(t, hub.Command("call", "list_sites", "--token", token)).Status == 0
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	site := hub.NewSite("east-lab", newServer(t).Settings())
	token := hub.Token("ana", events.ReadWrite)
	ana, backup := hub.Connect(token, false), filepath.Join(t.TempDir(), "hub.zip")

	// The backup is taken under a stream of writes.
	var answered atomic.Int64
	var writer sync.WaitGroup
	writing, stop := context.WithCancel(t.Context())
	writer.Go(func() {
		for writing.Err() == nil {
			if result, err := ana.Try(t.Context(), "change", `{"site":"east-lab"}`); err != nil || result.IsError {
				t.Errorf("a call during the backup: %s, %v", result.Text(), err)
				return
			}
			answered.Add(1)
		}
	})
	rig.Eventually(t, "writes are flowing", func() bool { return answered.Load() >= 3 })
	before := answered.Load()
	out := rig.Try(t, hub.Command("backup", backup))
	stop()
	writer.Wait()
	expect(t, out, 0, "events and the hub's keys")
	if info, err := os.Stat(backup); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup: %v, %v", info, err)
	}

	hub.Do("revoke", "Operators", "East")
	hub.Do("keys", "rotate")
	kept := witness(hub, site)

	t.Run("it writes over nothing", func(t *testing.T) {
		expect(t, rig.Try(t, hub.Command("backup", backup)), 1, "never writes over a file")
		expect(t, rig.Try(t, hub.Command("restore", backup)), 1, "already running")
		hub.Stop()
		expect(t, rig.Try(t, hub.Command("restore", backup)), 1, "never writes over a hub's log")
		expect(t, rig.Try(t, hub.Replay("verify", "--checkpoint", kept)), 0)
	})
	t.Run("a backup cut short is refused", func(t *testing.T) {
		whole := read(t, backup)
		expect(t, rig.Try(t, hub.Command("restore", "--data", t.TempDir(), save(t, "cut.zip", whole[:len(whole)/2]))), 1, "is not a whole backup")
	})

	newerKeys := copyDir(t, filepath.Join(hub.Dir, "keys"))
	t.Run("into a new folder", func(t *testing.T) {
		check(t, os.RemoveAll(hub.Dir))
		expect(t, rig.Try(t, hub.Command("restore", backup)), 0, "every revocation since", "--revoke-tokens", "hub keys rotate")
		hub.Start()
		if finished := len(hub.Events("--type", "CallFinished")); finished < int(before) {
			t.Errorf("%d calls were answered before the backup, and it has %d", before, finished)
		}
		site.Await("keys that it has rotated out")
		hub.Do("keys", "rotate")
		site.AwaitConnected()
		mustCall(t, hub.Connect(token, false), "change", `{"site":"east-lab"}`) // the revoke is lost, as the warning says
		expect(t, rig.Try(t, hub.Replay("verify", "--key", rootKey(hub), "--checkpoint", witness(hub, site))), 0, "Declared gap after event", "to have been in it")
		hub.Stop()
	})
	t.Run("beside newer keys, revoking every token", func(t *testing.T) {
		check(t, os.RemoveAll(hub.Dir))
		check(t, os.CopyFS(filepath.Join(hub.Dir, "keys"), os.DirFS(newerKeys)))
		expect(t, rig.Try(t, hub.Command("restore", backup, "--revoke-tokens")), 0, "working keys number 2")
		hub.Start()
		if works(t, hub, token) || !works(t, hub, hub.Token("ana", events.ReadOnly)) {
			t.Error("the old token works, or a new one does not")
		}
		bundle := save(t, "audit.jsonl", rig.Must(t, hub.Replay("export")))
		expect(t, replay(t, "verify", "--file", bundle, "--key", rootKey(hub), "--checkpoint", kept), 0, "Declared gap after event")
	})
}

func TestRotatingKeys(t *testing.T) {
	t.Parallel()
	hub, server := rig.NewHub(t), newServer(t)
	online, offline := hub.NewSite("online", server.Settings()), hub.NewSite("offline", server.Settings())
	ana := hub.Assistant("ana")
	old := witness(hub, offline)
	offline.Stop()
	root := filepath.Join(t.TempDir(), "root.key")
	check(t, os.Rename(filepath.Join(hub.Dir, "keys", "root.key"), root))

	expect(t, rig.Try(t, hub.Command("keys", "rotate")), 1, "needs the root key")
	expect(t, rig.Try(t, hub.Command("keys", "rotate", "--root-key", filepath.Join(online.Dir, "site.key"))), 1, "not this hub's root key")
	expect(t, rig.Try(t, hub.Command("keys", "rotate", "--root-key", root, "--keys", copyDir(t, filepath.Join(hub.Dir, "keys")))), 1, "another folder")
	for number := 2; number <= 3; number++ {
		rig.Contains(t, hub.Do("keys", "rotate", "--root-key", root), fmt.Sprint("number ", number))
		mustCall(t, ana, "change", `{"site":"online"}`)
	}
	if tunnels := strings.Count(online.Log(), "connected to the hub"); tunnels != 1 {
		t.Errorf("the site that stayed online needed %d tunnels", tunnels)
	}
	hub.Stop()
	expect(t, rig.Try(t, hub.Command("keys", "rotate", "--root-key", root)), 0, "when it starts")
	hub.Start()

	offline.Start()
	mustCall(t, ana, "change", `{"site":"offline"}`)
	if certified := len(hub.Events("--type", "KeysCertified")); certified != 4 {
		t.Errorf("%d sets of keys are certified", certified)
	}
	expect(t, rig.Try(t, hub.Replay("verify", "--key", rootKey(hub), "--checkpoint", old, "--checkpoint", witness(hub, offline))), 0, "Receipts     3,")
	expect(t, rig.Try(t, hub.Command("backup", filepath.Join(t.TempDir(), "hub.zip"))), 0) // without the root key
}
