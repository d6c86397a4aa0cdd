package cluster_test

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"sitehub/events"
	"sitehub/internal/testkit/esdbtest"
	"sitehub/internal/testkit/pgtest"
	"sitehub/test/rig"
)

// soloOn starts a hub that has no node address.
func soloOn(t *testing.T, dir, store string) *rig.Hub {
	address := rig.FreeAddress(t)
	hub := &rig.Hub{T: t, Dir: dir, URL: "http://" + address}
	hub.Process = rig.Start(t, hub.Command("serve", "--listen", address, "--store", store))
	hub.Await("the hub is ready")
	return hub
}

// copyFolder copies a hub's data folder, as an operator would to start another.
func copyFolder(t *testing.T, hub *rig.Hub) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(hub.Dir)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func refused(t *testing.T, hub *rig.Hub, want string, args ...string) {
	t.Helper()
	out := rig.Try(t, hub.Command(args...))
	rig.Contains(t, out.Stderr, want)
	if out.Status != 1 {
		t.Errorf("exit status %d", out.Status)
	}
}

func TestASecondHubOnOneSQLiteFileIsRefused(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "log.db")
	link := filepath.Join(t.TempDir(), "link.db")
	if err := os.Symlink(file, link); err != nil {
		t.Skip(err)
	}
	hub := soloOn(t, t.TempDir(), "sqlite:"+file)
	other := copyFolder(t, hub)
	for _, path := range []string{file, link} {
		refused(t, hub, "another hub is already running on", "serve", "--listen", "127.0.0.1:0", "--data", other, "--store", "sqlite:"+path)
	}
	hub.Kill()
	soloOn(t, other, "sqlite:"+link).Apply(rig.Fleet)
}

func TestANewcomerNeverEndsALiveHub(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	for name, store := range map[string]string{"PostgreSQL": postgres.URL(t), "KurrentDB": esdbtest.Start(t).URL()} {
		t.Run("that is alone on "+name, func(t *testing.T) {
			t.Parallel()
			hub := soloOn(t, t.TempDir(), store)
			logged := func(eventType string) int { return len(hub.Events("--store", store, "--type", eventType)) }
			other := copyFolder(t, hub)
			serving := []string{"serve", "--listen", "127.0.0.1:0", "--data", other, "--store", store}
			refused(t, hub, "is running on this store", serving...)
			refused(t, hub, "is running on this store", append(serving, "--node-listen", rig.FreeAddress(t))...)
			refused(t, hub, "stop every node", "declare-gap", "--data", other, "--store", store)
			hub.Apply(rig.Fleet)
			if lost := logged("RunLost"); lost > 0 {
				t.Fatalf("%d runs were lost", lost)
			}

			asked := logged("RollCalled")
			hub.Kill()
			hub = soloOn(t, hub.Dir, store)
			if logged("RollCalled") != asked {
				t.Error("a restart in the same folder waited for the run that it had killed")
			}
			hub.Kill()
			soloOn(t, other, store).Token("ana", events.ReadOnly)
		})
	}

	t.Run("that is a node", func(t *testing.T) {
		t.Parallel()
		hub := rig.NewClusterOn(t, postgres.URL(t), 1)
		node := rig.Decode[events.RunStarted](t, hub.Events("--type", "RunStarted")[0].Body)
		advertising := func(address string) []string {
			return []string{"serve", "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--node-listen", rig.FreeAddress(t), "--node-advertise", address}
		}
		refused(t, hub, "is running with the address", advertising(node.Address)...)

		// This address is the test's own, and no node answers there.
		deaf, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer deaf.Close()
		refused(t, hub, "has no link with this one", advertising(deaf.Addr().String())...)
		if hub.Nodes[0].Run() != node.Run {
			t.Error("the live node had to start anew")
		}
		hub.Token("ana", events.ReadOnly)
	})
}
