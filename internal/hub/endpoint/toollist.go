package endpoint

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

// A toolList is one caller's tools.
type toolList struct {
	siteTools *ledger.Tools
	access    events.Access
}

func (e *Endpoint) toolsOf(caller projections.Caller) toolList {
	siteTools := ledger.Get(e.Ledger, func(s *projections.State) *ledger.Tools { return e.Ledger.Tools(s, caller.Person.ID) })
	return toolList{siteTools, caller.Access}
}

// listed returns the definitions of tools/list.
func (l toolList) listed() []rawjson.Value {
	if l.siteTools.Compact {
		return l.own()
	}
	return l.all()
}

// all returns the hub's own tools and then the site tools, which the help tools know of under a compact list too.
func (l toolList) all() []rawjson.Value {
	return slices.Concat(l.own(), l.siteTools.Listings(l.access))
}

func (l toolList) own() (definitions []rawjson.Value) {
	for _, name := range l.ownNames() {
		definitions = append(definitions, ownTools[projections.PlainHubName(name)].definition(name))
	}
	return definitions
}

// ownNames returns the hub's tools by the names under which they are listed.
func (l toolList) ownNames() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(ownTools)) {
		if ownTools[name].writes && l.access != events.ReadWrite {
			continue
		}
		carries := ownTools[name].carries
		if carries == "" || l.siteTools.Compact && (carries == events.ReadOnly || l.access == events.ReadWrite) {
			names = append(names, l.siteTools.List.HubName(name))
		}
	}
	return names
}

// A listDigest changes when listed does.
type listDigest struct {
	ownNames  string
	siteTools [sha256.Size]byte
}

func (l toolList) digest() listDigest {
	digest := listDigest{ownNames: strings.Join(l.ownNames(), " ")}
	if !l.siteTools.Compact {
		digest.siteTools = l.siteTools.Digest(l.access)
	}
	return digest
}

// HubToolCount is how many of the hub's own tools a full tool list has.
func HubToolCount() int {
	return len(toolList{siteTools: &ledger.Tools{}, access: events.ReadWrite}.ownNames())
}
