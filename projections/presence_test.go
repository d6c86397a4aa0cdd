package projections

import (
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

func TestASiteIsOfflineSinceItLastHadATunnel(t *testing.T) {
	state := NewState()
	hour := func(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }
	opened := func(nonce string) events.Body {
		tunnel := events.Tunnel{Nonce: nonce, Run: "run", KeyDigest: statement.Digest(nil), Connector: "1.2.3"}
		return events.TunnelOpened{Site: east, Tunnel: tunnel}
	}
	own := events.SiteStream(east.ID)
	for i, step := range []struct {
		stream string
		fact   events.Body
		want   time.Time
	}{
		{events.Directory, events.SiteRegistered{Site: east}, hour(0)},
		{events.Nodes, events.RunStarted{Run: "run"}, hour(0)},
		{own, opened("a"), time.Time{}},
		{own, events.SettingsReported{Site: east, Nonce: "a"}, time.Time{}},
		{own, events.TunnelClosed{Site: east, Nonce: "a"}, hour(4)},
		{own, opened("never reports"), hour(4)},
		{own, events.TunnelClosed{Site: east, Nonce: "never reports"}, hour(4)},
		{own, opened("b"), hour(4)},
		{own, events.SettingsReported{Site: east, Nonce: "b"}, time.Time{}},
		{events.Nodes, events.RunLost{Run: "run"}, hour(9)},
		{events.Nodes, events.RunStopped{Run: "another"}, hour(9)},
	} {
		event := events.Encode(events.ByHub("run"), step.fact)
		event.Stream = step.stream
		event.Time = hour(i)
		if err := state.Apply(&event); err != nil {
			t.Fatal(err)
		}
		if got := state.Site("east").OfflineSince; !got.Equal(step.want) {
			t.Errorf("after step %d, %T: offline since %v, want %v", i, step.fact, got, step.want)
		}
	}

	snapshot, err := rawjson.Decode[Snapshot](rawjson.Encode(state.Snapshot()))
	if err != nil {
		t.Fatal(err)
	}
	restored := newHistory(t)
	restored.register(east)
	restored.Restore(snapshot, 0)
	seen := restored.ExprSites(Selector{Scope: WholeHub}, hour(11))[0]
	if seen.OfflineSeconds != 7200 || seen.ConnectorVersion != "1.2.3" {
		t.Errorf("from a snapshot, expressions see %+v", seen)
	}
}

func TestTheLastCloseIsNotThatOfATunnelThatLingered(t *testing.T) {
	for name, test := range map[string]struct {
		cloned bool
		later  time.Duration
		want   string
	}{
		"the older one times out soon after": {false, 50 * time.Second, "newer"},
		"the older one served on":            {false, time.Hour, "older"},
		"the older one was a clone's":        {true, time.Second, "older"},
	} {
		state := NewState()
		apply := func(stream string, after time.Duration, fact events.Body) {
			event := events.Encode(events.ByHub("run"), fact)
			event.Stream = stream
			event.Time = noon.Add(after)
			if err := state.Apply(&event); err != nil {
				t.Fatal(err)
			}
		}
		own := events.SiteStream(east.ID)
		apply(events.Directory, 0, events.SiteRegistered{Site: east})
		apply(events.Nodes, 0, events.RunStarted{Run: "run"})
		for _, nonce := range []string{"older", "newer"} {
			apply(own, 0, events.TunnelOpened{Site: east, Tunnel: events.Tunnel{Nonce: nonce, Run: "run", KeyDigest: statement.Digest(nil)}})
		}
		if test.cloned {
			apply(own, 0, events.CloneDetected{Site: east, Nonces: []string{"older", "newer"}})
		}
		apply(own, 0, events.TunnelClosed{Site: east, Nonce: "newer", Reason: "newer"})
		apply(own, test.later, events.TunnelClosed{Site: east, Nonce: "older", Reason: "older"})
		if site := state.Site("east"); site.LastClose != test.want || site.Connected() {
			t.Errorf("%s: the last close is %q, and %d tunnels are open", name, site.LastClose, len(site.Tunnels))
		}
	}
}
