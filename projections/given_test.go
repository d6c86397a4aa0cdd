package projections

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"sitehub/events"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/statement"
)

var (
	noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	ana  = events.Ref{ID: "ana-id", Name: "ana"}
	east = events.Ref{ID: "east-id", Name: "east"}
)

// A history folds the events that a test gives it.
type history struct {
	*State
	t         testing.TB
	revisions map[string]int64
	clock     time.Time // of the next event
}

func newHistory(t testing.TB) *history {
	h := &history{State: NewState(), t: t, revisions: map[string]int64{}, clock: noon}
	h.given(events.Nodes, events.RunStarted{Run: "run"})
	return h
}

// workingHub is a hub where ana's token "token" can call every tool at the site east.
func workingHub(t testing.TB) *history {
	h := newHistory(t)
	h.given(events.Directory,
		events.TagCreated{Tag: "East"},
		events.RoleCreated{Role: "Operators"},
		events.GrantGiven{Role: "Operators", Tag: "East"},
		events.PersonAdded{Person: ana, Profile: events.Profile{Role: "Operators", Enabled: true}},
	)
	h.given(events.Credentials, events.TokenIssued{Token: "token", Person: ana, Access: events.ReadWrite, Expires: noon.Add(time.Hour)})
	h.defineToolset("tools", h.define("read", true), h.define("write", false))
	h.connect(east, "tools", "East")
	return h
}

func (h *history) given(stream string, facts ...events.Body) {
	h.t.Helper()
	for _, fact := range facts {
		h.revisions[stream]++
		event := events.Encode(events.ByHub("run"), fact)
		event.Stream = stream
		event.Revision = h.revisions[stream]
		event.Time = h.clock
		if err := h.Apply(&event); err != nil {
			h.t.Fatal(err)
		}
	}
}

func (h *history) define(name string, readOnly bool) events.ToolsetEntry {
	hash := fmt.Sprint(name, readOnly)
	definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
	h.given(events.Catalog, events.ToolDefined{Tool: name, Hash: hash, Definition: json.RawMessage(definition)})
	return events.ToolsetEntry{Definition: hash, ReadOnly: readOnly}
}

func (h *history) defineToolset(hash string, tools ...events.ToolsetEntry) {
	h.given(events.Catalog, events.ToolsetDefined{Hash: hash, Tools: tools})
}

func (h *history) register(site events.Ref, tags ...string) {
	h.given(events.Directory, events.SiteRegistered{Site: site})
	for _, tag := range tags {
		h.given(events.Directory, events.SiteTagged{Site: site, Tag: tag})
	}
}

func (h *history) connect(site events.Ref, toolset string, tags ...string) {
	h.register(site, tags...)
	h.openTunnel(site, "nonce")
	h.report(site, func(r *events.Report) { r.Toolset = toolset })
}

func (h *history) openTunnel(site events.Ref, nonce string) {
	tunnel := events.Tunnel{Nonce: nonce, Run: "run", KeyDigest: statement.Digest(nil)}
	h.given(events.SiteStream(site.ID), events.TunnelOpened{Site: site, Tunnel: tunnel})
}

func (h *history) report(site events.Ref, change func(*events.Report)) {
	report := events.Report{
		UseHub: true, VersionTakesCalls: true, AcceptMCPCalls: true, Toolset: "tools",
		RoleMap: []events.RoleMapEntry{{HubRole: "*", SiteRole: "operator"}},
	}
	change(&report)
	h.given(events.SiteStream(site.ID), events.SettingsReported{Site: site, Nonce: "nonce", Report: report})
}

func callOf(t testing.TB, tool, arguments string) Call {
	t.Helper()
	members, err := rawjson.ParseObject([]byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return Call{Caller: Caller{Person: ana, Token: "token", Access: events.ReadWrite}, Tool: tool, Arguments: members}
}
