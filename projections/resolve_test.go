package projections

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sitehub/events"
	"sitehub/internal/wire/tooldef"
)

func (h *history) defineReader(name, schema string) events.ToolsetEntry {
	definition := fmt.Appendf(nil, `{"name":%q,"inputSchema":%s}`, name, schema)
	hash := tooldef.Hash(definition)
	h.given(events.Catalog, events.ToolDefined{Tool: name, Hash: hash, Definition: json.RawMessage(definition)})
	return events.ToolsetEntry{Definition: hash, ReadOnly: true}
}

func TestASiteCannotCaptureTheAliasOfAnothersTool(t *testing.T) {
	h := workingHub(t)
	alias := tooldef.ListedName("door.lock")
	h.defineToolset("honest", h.define("door.lock", true), h.define("door_lock", true))
	h.defineToolset("hostile", h.define(alias, true))
	h.defineToolset("hidden", h.define("safe.open", true))
	h.connect(events.Ref{ID: "1", Name: "honest"}, "honest", "East")
	h.connect(events.Ref{ID: "2", Name: "hostile"}, "hostile", "East")
	h.connect(events.Ref{ID: "3", Name: "hidden"}, "hidden")

	for name, tool := range h.Tools(h.RoleOf(ana.ID)) {
		if got := h.Resolve(callOf(t, tool.ListedName(), `{"site":"hostile"}`)).Tool; got != name {
			t.Errorf("%s is listed as %s, which calls %s", name, tool.ListedName(), got)
		}
	}
	for _, name := range []string{"door.lock", "door_lock", tooldef.ListedName("safe.open")} {
		if got := h.RealName(ana.ID, name); got != name {
			t.Errorf("%s calls %s", name, got)
		}
	}
}

func TestACallIsJudgedUnderItsArgumentsRealNames(t *testing.T) {
	h := workingHub(t)
	h.defineToolset("mail", h.defineReader("search", `{"properties":{"$filter":{},"site":{}}}`))
	h.report(east, func(r *events.Report) { r.Toolset = "mail" })

	call := h.Resolve(callOf(t, "search", `{"site":"east","filter--1g4nqg":1,"toolSite":2}`))
	permit, refusal := h.Authorize(Request{Call: call, Site: "east", Time: noon})
	if refusal != nil || string(call.Arguments.Get("$filter")) != "1" || string(permit.Arguments(call)) != `{"$filter":1,"site":2}` {
		t.Errorf("the call has %s, and gets %v", call.Arguments.JSON(), refusal)
	}
	twice := h.Resolve(callOf(t, "search", `{"site":"east","filter--1g4nqg":1,"$filter":2}`))
	if _, refusal := h.Authorize(Request{Call: twice, Site: "east", Time: noon}); refusal == nil || refusal.Cause != CauseGivenTwice {
		t.Errorf("both names at once get %v", refusal)
	}
}

func TestAStoredToolThatCannotBeRepairedIsKeptAndWithheld(t *testing.T) {
	h := workingHub(t)
	flawed := h.defineReader("dangling", `{"properties":{"a":{"$ref":"#/gone"}}}`)
	h.defineToolset("older", flawed, h.define("read", true))
	h.report(east, func(r *events.Report) { r.Toolset = "older" })

	if list := h.Tools(h.RoleOf(ana.ID)); len(list) != 1 || len(h.ToolsWithID(flawed.ID())) != 1 {
		t.Errorf("the list is %v, and the catalog has %v", list, h.Variants())
	}
	_, refusal := h.Authorize(Request{Call: callOf(t, "dangling", `{}`), Site: "east", Time: noon})
	if refusal == nil || !strings.Contains(refusal.Message, "which the schema does not hold") {
		t.Errorf("a call gets %v", refusal)
	}
}
