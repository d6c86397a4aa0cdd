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
	siteTools  *ledger.Tools
	vocabulary projections.Vocabulary
	access     events.Access
}

func (e *Endpoint) toolsOf(caller projections.Caller) toolList {
	return ledger.Get(e.Ledger, func(s *projections.State) toolList {
		return toolList{e.Ledger.Tools(s, caller.Person.ID), e.Ledger.Vocabulary(s, caller.Person.ID), caller.Access}
	})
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
		tool := ownTools[projections.PlainHubName(name)]
		if tool.teaches {
			tool.description += teach(l.vocabulary)
		}
		definitions = append(definitions, tool.definition(name))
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

// A listDigest changes when listed does, except in its samples of attributes: those are unsteady, and not worth a notice.
type listDigest struct {
	ownNames   string
	vocabulary string
	siteTools  [sha256.Size]byte
}

func (l toolList) digest() listDigest {
	l.vocabulary.Samples = nil
	digest := listDigest{ownNames: strings.Join(l.ownNames(), " "), vocabulary: teach(l.vocabulary)}
	if !l.siteTools.Compact {
		digest.siteTools = l.siteTools.Digest(l.access)
	}
	return digest
}

// HubToolCount is how many of the hub's own tools a full tool list has.
func HubToolCount() int {
	return len(toolList{siteTools: &ledger.Tools{}, access: events.ReadWrite}.ownNames())
}
