package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/events/sqlite"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

// countingStore counts the events of site streams that it reads.
type countingStore struct {
	events.Store
	siteEvents int
}

func (c *countingStore) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		for event, err := range c.Store.Read(ctx, query) {
			if events.Category(event.Stream) == events.SiteCategory {
				c.siteEvents++
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// history appends that many random events of the site streams, among others that bear on them.
func history(t *testing.T, l *Ledger, random *rand.Rand, siteEvents int) {
	t.Helper()
	record := func(stream string, facts ...events.Body) {
		if err := l.Record(stream, events.ByHub("run"), facts...); err != nil {
			t.Fatal(err)
		}
	}
	for range siteEvents / 100 {
		run := fmt.Sprint("run", random.IntN(3))
		site := events.Ref{ID: fmt.Sprint(random.IntN(8))}
		if site.Name = "site" + site.ID; Get(l, func(s *projections.State) bool { return s.SiteByID(site.ID) == nil }) {
			record(events.Directory, events.SiteRegistered{Site: site})
		}
		record(events.Nodes, []events.Body{events.RunStarted{Run: run}, events.RunStarted{Run: run}, events.RunLost{Run: run}}[random.IntN(3)])
		var facts []events.Body
		for range 100 {
			nonce := fmt.Sprint(random.IntN(4))
			facts = append(facts, []events.Body{
				events.TunnelOpened{Site: site, Tunnel: events.Tunnel{Nonce: nonce, Run: run, KeyDigest: statement.Digest(nil)}},
				events.TunnelClosed{Site: site, Nonce: nonce, Reason: nonce},
				events.SettingsReported{Site: site, Nonce: nonce, Report: events.Report{Toolset: nonce}},
				events.CloneDetected{Site: site, Nonces: []string{nonce}},
				events.SitePaused{Site: site, Until: time.Unix(random.Int64N(1e9), 0).UTC()},
				events.DoubtRaised{Site: site, Doubt: events.Doubt{Call: nonce}},
				events.DoubtEnded{Site: site, Call: nonce},
			}[random.IntN(7)])
		}
		record(events.SiteStream(site.ID), facts...)
	}
}

func open(t *testing.T, dir, name string) (*Ledger, *countingStore) {
	t.Helper()
	file, err := sqlite.Open(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	store := &countingStore{Store: file}
	l, err := OpenFrom(t.Context(), store, filepath.Join(dir, "snapshot.json"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		l.Close()
		_ = file.Close()
	})
	return l, store
}

func sites(l *Ledger) (described []string) {
	l.View(func(s *projections.State) {
		for site := range s.Sites("") {
			described = append(described, fmt.Sprint(string(rawjson.Encode(site)), site.Connected(), site.Cloned()))
		}
	})
	return described
}

func TestASnapshotChangesOnlyHowMuchIsRead(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	live, _ := open(t, dir, "hub.db")
	history(t, live, random, snapshotEvery)
	if err := live.SaveSnapshot(); err != nil {
		t.Fatal(err)
	}
	history(t, live, random, 200)

	check := func(siteEvents int) {
		t.Helper()
		restarted, store := open(t, dir, "hub.db")
		if got, want := sites(restarted), sites(live); !reflect.DeepEqual(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
		if store.siteEvents != siteEvents {
			t.Errorf("read %d events of site streams, not %d", store.siteEvents, siteEvents)
		}
	}
	check(200)

	if other, _ := open(t, dir, "other.db"); sites(other) != nil || other.state.Position != 0 {
		t.Error("another log took the snapshot")
	}
	saved, err := os.ReadFile(live.snapshotPath)
	if err := errors.Join(err, os.Truncate(live.snapshotPath, 1000)); err != nil {
		t.Fatal(err)
	}
	check(snapshotEvery + 200)
	if err := os.WriteFile(live.snapshotPath, saved, 0o600); err != nil {
		t.Fatal(err)
	}

	// A pruning may have taken the end of a tunnel that the snapshot holds open.
	declare := func(through events.Position) {
		t.Helper()
		if err := live.Record(events.Prunings, events.ByHub("run"), events.Pruned{Through: int64(through)}); err != nil {
			t.Fatal(err)
		}
	}
	declare(snapshotEvery)
	check(200)
	declare(live.state.Position)
	check(snapshotEvery + 200)
}
