package actors

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

func TestSitesThatStallTheirHandshakesKeepNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const herd = 6000
		a := newAdmission()
		var challenged, refused atomic.Int64
		for i := range herd {
			go func() {
				if _, err := a.awaitHandshake(t.Context(), fmt.Sprint(i)); err == nil {
					challenged.Add(1)
				} else {
					refused.Add(1)
				}
			}()
		}
		time.Sleep(time.Second - time.Millisecond)
		if challenged.Load() != 512 {
			t.Errorf("%d were challenged in the first second", challenged.Load())
		}
		time.Sleep(longestTurn)
		if refused.Load() == 0 || challenged.Load()+refused.Load() != herd {
			t.Errorf("past the longest turn, %d were challenged and %d told to dial again", challenged.Load(), refused.Load())
		}
	})
}

func TestNoTurnLapsesWhileTheLogIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commit = 2 * time.Second
		a := newAdmission()
		var challenged atomic.Int64
		var herd sync.WaitGroup
		for i := range 4 * maxHandshakes {
			herd.Go(func() {
				done, err := a.awaitHandshake(t.Context(), fmt.Sprint(i))
				defer done()
				challenged.Add(1)
				if err == nil {
					err = a.logInTurn(t.Context(), func() error { time.Sleep(commit); return nil })
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(commit - time.Millisecond)
		if challenged.Load() != maxHandshakes {
			t.Errorf("%d were challenged before any was logged", challenged.Load())
		}
		herd.Wait()
	})
}

func TestAHandshakeThatEndsMakesRoomAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		began := time.Now()
		for i := range 3 * maxHandshakes {
			done, err := a.awaitHandshake(t.Context(), fmt.Sprint(i))
			if err != nil || time.Since(began) > 0 {
				t.Fatalf("site %d waited %v: %v", i, time.Since(began), err)
			}
			done()
		}
		time.Sleep(time.Second) // No place is given back twice.
	})
}

func TestClaimsToOneIDNeitherFillTheLineNorKeepItsSiteOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		began := time.Now()
		for _, id := range append(slices.Repeat([]string{"lab"}, 3*maxHandshakes), "shop") {
			if _, err := a.awaitHandshake(t.Context(), id); err != nil || time.Since(began) > 0 {
				t.Fatalf("%s waited %v: %v", id, time.Since(began), err)
			}
		}
	})
}

func TestASlowStoreIsGivenOnlySoManyTunnelsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission()
		var opened, refused atomic.Int64
		slowly := func() error {
			opened.Add(1)
			time.Sleep(longestTurn * 2 / 3)
			return nil
		}
		var herd sync.WaitGroup
		for range 3 * maxHandshakes {
			herd.Go(func() {
				if errors.Is(a.logInTurn(t.Context(), slowly), errNoTurn) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if opened.Load() != maxHandshakes {
			t.Errorf("%d are being logged at once", opened.Load())
		}
		herd.Wait()
		if opened.Load() != 2*maxHandshakes || refused.Load() != maxHandshakes {
			t.Errorf("%d were logged and %d refused", opened.Load(), refused.Load())
		}
	})
}

func TestASiteWaitsForItsTurnAndAStrangerTakesNone(t *testing.T) {
	site := events.Ref{ID: "lab-id", Name: "lab"}
	key := keyring.NewKey()
	sites := sitesWith(t, site, keyring.Public(key))
	sites.admission.handshakes = make(places) // with no place in it
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			sites.Accept(tunnel.NewConn(socket), "", func() bool { return true })
		}
	}))
	defer server.Close()

	dial := func() *tunnel.Conn {
		socket, _, err := websocket.Dial(t.Context(), server.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = socket.CloseNow() })
		return tunnel.NewConn(socket)
	}
	hubKey := func(string) (ed25519.PublicKey, error) {
		return keyring.Public(sites.config.Keys.Current().Statement), nil
	}
	// greet returns why the hub closed the tunnel, or "" after a welcome.
	greet := func(conn *tunnel.Conn, id string) string {
		_, err := conn.Greet(tunnel.Hello{Site: id}, key, hubKey)
		if err == nil {
			_, _, err = conn.Receive()
		}
		if err != nil {
			return err.Error()
		}
		return ""
	}

	fromSite := make(chan string, 1)
	siteConn := dial()
	go func() { fromSite <- greet(siteConn, site.ID) }()
	if closed := greet(dial(), "other"); !strings.Contains(closed, "does not know this site's key") {
		t.Errorf("the stranger's tunnel closed with %q", closed)
	}
	select {
	case <-sites.admission.handshakes: // which lets the one in line go on
	case closed := <-fromSite:
		t.Fatalf("the site did not wait for a place: %q", closed)
	}
	if closed := <-fromSite; closed != "" {
		t.Errorf("the site's tunnel closed with %q", closed)
	}
	sites.admission.handshakes <- struct{}{} // for the site to give back
}

// sitesWith starts a System whose log has one site.
func sitesWith(t *testing.T, site events.Ref, key ed25519.PublicKey) *Sites {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(keyring.Create(filepath.Join(dir, "keys")))
	keys, err := keyring.Open(filepath.Join(dir, "keys"))
	must(err)
	store, err := sqlite.Open(filepath.Join(dir, "events.db"))
	must(err)
	t.Cleanup(func() { _ = store.Close() })
	log, err := ledger.Open(t.Context(), store)
	must(err)
	t.Cleanup(log.Close)

	const run = "run"
	must(log.Record(events.Nodes, events.ByHub(run), events.RunStarted{Run: run}))
	_, err = log.Change(events.Directory, events.ByHub(run), func(*projections.State) ([]events.Body, error) {
		return []events.Body{events.SiteRegistered{Site: site}, events.SiteJoined{Site: site, PublicKey: key}}, nil
	})
	must(err)
	system := Start(Config{
		Ledger: log, Keys: keys, Run: run, Logger: slog.New(slog.DiscardHandler),
		Checkpoint: func() string { return "" }, Witness: func(events.Ref, string) {},
	})
	t.Cleanup(system.Close)
	return system.Sites
}
