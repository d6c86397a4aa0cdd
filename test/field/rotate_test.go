package field

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sitehub/internal/keyring"
	"sitehub/internal/wire/statement"
	"sitehub/internal/wire/tunnel"
	"sitehub/test/rig"
)

// awaitNewKey waits until the hub and the site's folder agree on a key other than old, and returns it.
func awaitNewKey(t *testing.T, site *rig.Site, old string) (digest string) {
	t.Helper()
	rig.Eventually(t, "the site has a new key", func() bool {
		key, err := keyring.ReadPrivate(filepath.Join(site.Dir, "site.key"))
		must(t, err)
		digest = statement.Digest(keyring.Public(key))
		return digest != old && digest == site.View().Key.Digest
	})
	return digest
}

func TestAKeyIsReplacedWithoutAnOutage(t *testing.T) {
	t.Parallel()
	server := rig.NewScripted(t, rig.Older)
	server.Tool("set", rig.Writes, rig.Says("set"))
	slow := newGate(server, "slow", rig.Writes)
	site, ana := lab(t, server.Settings())
	hub := site.Hub
	key := site.View().Key.Digest
	copied := &rig.Site{Hub: hub, Label: "lab", Dir: t.TempDir()}
	must(t, os.CopyFS(copied.Dir, os.DirFS(site.Dir)))
	answers(t, ana.Call("set", atLab), "set")

	running := begin(t, ana, "slow", atLab)
	receive(t, slow.entered, "the slow call")
	rig.Must(t, site.Command("rotate-key"))
	key = awaitNewKey(t, site, key)
	site.Await(key)
	hub.Apply("sites: [{label: annex, tags: [West]}]")
	asked := rig.Try(t, hub.Command("site", "rotate-key", "--where", "site.keyAgeDays < 1"))
	fails(t, asked, 0, "ask site lab for a new key", "not having joined: annex")
	key = awaitNewKey(t, site, key)
	site.Await(key)
	close(slow.open)
	answers(t, running(), "through")
	if view := site.View(); !view.Key.RotationAsked.IsZero() || strings.Count(site.Log(), "connected to the hub") != 1 {
		t.Errorf("the tunnel did not last, or the hub still waits: %+v", view.SiteView)
	}
	fails(t, rig.Try(t, copied.Command("rotate-key")), 1, "does not know this site's key")
	fails(t, rig.Try(t, copied.Command("check")), 1, "does not know this site's key")

	join := []string{"join", "--hub", hub.URL, "--invite", hub.Do("invite", "lab")}
	fails(t, rig.Try(t, site.Command(join...)), 0, "Joined")
	site.Await(awaitNewKey(t, site, key))
	rig.Eventually(t, "the running connector takes calls again", func() bool { return !ana.Call("set", atLab).IsError })
	fails(t, rig.Try(t, site.Command(join...)), 0, "Nothing changed")

	rig.Contains(t, rig.Must(t, hub.Replay("verify", "--json")), `"receipts": 3`)
}

func TestARotationThatIsKilledIsFinishedByTheConnector(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	const (
		passes = iota
		holdsTheRequest
		holdsTheAnswer
	)
	var mode atomic.Int32
	held := make(chan struct{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != tunnel.KeyChangePath || mode.Load() == passes {
			proxyTo(hub).ServeHTTP(w, r)
			return
		}
		if mode.Swap(passes) == holdsTheAnswer {
			proxyTo(hub).ServeHTTP(httptest.NewRecorder(), r)
		}
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
		}
		held <- struct{}{}
	}))
	t.Cleanup(front.Close)
	behindFront := new(*hub)
	behindFront.URL = front.URL
	site := behindFront.Join("lab", rig.SampleServer+rig.MapOperators)
	site.Hub = hub
	killRotation := func(when int32) func() {
		return func() {
			mode.Store(when)
			rotation := rig.Start(t, site.Command("rotate-key"))
			receive(t, held, "the change of key")
			rotation.Kill()
		}
	}
	saveKeyOnly := func() {
		_, err := keyring.ReadOrCreatePrivate(filepath.Join(site.Dir, "site.key.next"))
		must(t, err)
	}

	key := site.View().Key.Digest
	for _, cutShort := range []func(){saveKeyOnly, killRotation(holdsTheRequest), killRotation(holdsTheAnswer)} {
		cutShort()
		site.Start()
		key = awaitNewKey(t, site, key)
		site.Stop()
	}

	hub.Do("site", "rotate-key", "lab")
	site.Start()
	awaitNewKey(t, site, key)
	if rotations := hub.Events("--type", "SiteKeyRotated"); len(rotations) != 4 {
		t.Errorf("four rotations were logged as %d", len(rotations))
	}
}

func TestASiteRetellsItsRotationsToARestoredHub(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	if hub.Nodes != nil {
		t.Skip("this test restores one node's folder")
	}
	site := hub.Join("lab", rig.SampleServer+rig.MapOperators)
	backup := filepath.Join(t.TempDir(), "backup.zip")
	hub.Do("backup", backup)
	old := site.View().Key.Digest
	for range 2 {
		rig.Must(t, site.Command("rotate-key"))
	}
	hub.Stop()
	must(t, os.RemoveAll(hub.Dir))
	hub.Do("restore", backup)
	hub.Start()
	site.Start()
	awaitNewKey(t, site, old)
}
