package audit_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

func TestReplayOnEachStore(t *testing.T) {
	t.Parallel()
	for name, newStores := range map[string]func(*testing.T) func() string{
		"PostgreSQL": func(t *testing.T) func() string {
			server := pgtest.Start(t)
			return func() string { return server.URL(t) }
		},
		"EventStoreDB": func(t *testing.T) func() string { return func() string { return esdbtest.Start(t).URL() } },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newStore := newStores(t)
			store := newStore()
			hub := rig.NewHub(t, "--store", store)
			site := hub.NewSite("east-lab", newServer(t).Settings())
			on := func(store string, args ...string) rig.Output { return replay(t, append(args, "--store", store)...) }
			following := rig.Start(t, rig.Command(t, "replay", "events", "--follow", "--stream", "call", "--json", "--store", store))
			mustCall(t, hub.Assistant("ana"), "change", `{"site":"east-lab","door":"vault"}`)
			following.Await("CallFinished")
			following.Stop()
			first, _, _ := strings.Cut(following.Log(), "\n")
			call := rig.Decode[events.CallStarted](t, rig.Decode[rig.Event](t, []byte(first)).Body).ID

			connected, backup := now(), filepath.Join(t.TempDir(), "hub.zip")
			hub.Do("backup", backup, "--store", store)
			verify := []string{"verify", "--key", rootKey(hub), "--checkpoint", witness(hub, site)}
			hub.Stop()
			expect(t, on(store, verify...), 0, "0 not yet sealed", "Receipts     1,")
			expect(t, on(store, "call", call), 0, "vault", "ran, done")
			expect(t, on(store, "sites", "--person", "ana", "--at", connected, "--json"), 0, `"connected": true`)
			expect(t, on(store, "who", "--site", "east-lab"), 0, "ana", "it is not connected")

			// Out to SQLite, on to EventStoreDB, and back to a store of the first kind.
			exported, from := on(store, "export").Stdout, store
			for _, to := range []string{"sqlite:" + filepath.Join(t.TempDir(), "copy.db"), esdbtest.Start(t).URL(), newStore()} {
				expect(t, on(from, "copy", "--to", to), 0, "the copy verifies")
				from = to
			}
			expect(t, on(from, verify...), 0, "0 not yet sealed")
			if on(from, "export").Stdout != exported {
				t.Error("the copy's bundle differs from the original's")
			}
			expect(t, on(store, "copy", "--to", from), 1, "already holds events")

			address := strings.TrimPrefix(hub.URL, "http://")
			hub.Process = rig.Start(t, hub.Command("serve", "--listen", address, "--store", from))
			hub.Await("the hub is ready")
			site.AwaitConnected()
			mustCall(t, hub.Assistant("ana"), "change", `{"site":"east-lab"}`)
			hub.Stop()
			expect(t, on(from, verify...), 0, "0 not yet sealed", "Receipts     2,")

			restored := newStore()
			hub.Do("restore", backup, "--data", t.TempDir(), "--store", restored)
			expect(t, on(restored, verify...), 0, "Declared gap")
		})
	}
}
