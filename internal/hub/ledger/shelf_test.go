package ledger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/statement"
	"sitehub/projections"
)

func TestOldToolsetsLeaveMemoryAndComeBackWhenASiteDoes(t *testing.T) {
	dir := t.TempDir()
	live, _ := open(t, dir, "hub.db")
	site := events.Ref{ID: "id", Name: "east"}
	record := func(stream string, facts ...events.Body) {
		t.Helper()
		if err := live.Record(stream, events.ByHub("run"), facts...); err != nil {
			t.Fatal(err)
		}
	}
	report := func(toolset string) events.Body {
		return events.SettingsReported{Site: site, Nonce: "nonce", Report: events.Report{Toolset: toolset}}
	}
	record(events.Nodes, events.RunStarted{Run: "run"})
	record(events.Directory, events.SiteRegistered{Site: site})
	tunnel := events.Tunnel{Nonce: "nonce", Run: "run", KeyDigest: statement.Digest(nil)}
	record(events.SiteStream(site.ID), events.TunnelOpened{Site: site, Tunnel: tunnel})

	const changes = 60
	for i := range changes {
		hash := fmt.Sprint(i)
		definition := fmt.Sprintf(`{"name":"t%d","description":%q,"inputSchema":{}}`, i, strings.Repeat("x", 100<<10))
		record(events.Catalog,
			events.ToolDefined{Hash: hash, Definition: json.RawMessage(definition)},
			events.ToolsetDefined{Hash: hash, Tools: []events.ToolsetEntry{{Definition: hash}}},
		)
		record(events.SiteStream(site.ID), report(hash))
	}
	wantTools := func(l *Ledger, want string) {
		t.Helper()
		l.View(func(s *projections.State) {
			if tools := s.ToolsAt(s.Site("east")); len(tools) != 1 || tools[0].Name() != want {
				t.Errorf("the site has %d tools, and should have %s", len(tools), want)
			}
			if kept := len(s.Variants()); kept > changes/2+5 || s.HasToolset("10") || !s.HasDefinition("10") {
				t.Errorf("%d definitions are in memory", kept)
			}
		})
	}
	wantTools(live, "t59")

	record(events.SiteStream(site.ID), report("0"))
	wantTools(live, "t0")
	record(events.Catalog, events.ToolsetDefined{Hash: "again", Tools: []events.ToolsetEntry{{Definition: "1", ReadOnly: true}}})
	record(events.SiteStream(site.ID), report("again"))
	wantTools(live, "t1")

	refolded, _ := open(t, dir, "hub.db")
	wantTools(refolded, "t1")

	record(events.SiteStream(site.ID), report("2"))
	live.saved = -snapshotEvery
	if err := live.SaveSnapshot(); err != nil {
		t.Fatal(err)
	}
	restored, store := open(t, dir, "hub.db")
	restored.View(func(s *projections.State) {
		if tools := s.ToolsAt(s.Site("east")); len(tools) != 1 || tools[0].Name() != "t2" || store.siteEvents != 0 {
			t.Errorf("after a snapshot the site has %d tools, and %d events were read", len(tools), store.siteEvents)
		}
	})
}

func TestARevocationDoesNotWaitForAChangeToAnotherStream(t *testing.T) {
	l, _ := open(t, t.TempDir(), "hub.db")
	l.deciding[events.Catalog].Lock() // as a change holds it for all its I/O
	defer l.deciding[events.Catalog].Unlock()
	l.deciding[events.JobCategory].Lock()
	defer l.deciding[events.JobCategory].Unlock()

	for stream, fact := range map[string]events.Body{events.Directory: events.GrantRevoked{}, events.Credentials: events.TokenRevoked{}} {
		logged, err := l.Change(stream, events.ByHub("run"), func(*projections.State) ([]events.Body, error) { return []events.Body{fact}, nil })
		if err != nil || len(logged) != 1 {
			t.Errorf("%s: %v", stream, err)
		}
	}
}
