package actors

import (
	"encoding/json"
	"errors"
	"fmt"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// toolsetEntryBytes is about what one tool adds to a toolset's event.
const toolsetEntryBytes = 128

// A toolset is the tools of a report, on their way to the catalog. A nil one stands for tools that the site left out.
type toolset struct {
	events.ToolsetDefined
	definitions []events.ToolDefined
	newBytes    int // that the catalog lacked when it was read
}

// cost is what the toolset would add to the log.
func (t *toolset) cost() int {
	if t == nil {
		return 0
	}
	return t.newBytes
}

// memory is the size of the definitions that the toolset keeps.
func (t *toolset) memory() (bytes int64) {
	if t == nil {
		return 0
	}
	for _, definition := range t.definitions {
		bytes += int64(len(definition.Definition))
	}
	return bytes
}

// readToolset reads the payload of a report. The hub works out every hash
// itself, so a site cannot put its own text under another's.
func (l *link) readToolset(payload []byte) (*toolset, error) {
	const longestEscape = len(`\u0000`)
	const entryBytes = toolsetEntryBytes + maxPrefix + len(`,"prefix":"","adminOnly":true,"unlogged":true`)
	if len(payload) > tooldef.MaxSiteBytes+entryBytes*tooldef.MaxSiteTools+longestEscape*tunnel.MaxSiteInstructions {
		return nil, errors.New("the report is past the limit of 8 MiB of tool definitions")
	}
	tools, err := rawjson.Decode[[]tunnel.Tool](payload)
	if err != nil {
		return nil, fmt.Errorf("the report's tools cannot be read: %.200w", err)
	}
	if len(tools) > tooldef.MaxSiteTools {
		return nil, fmt.Errorf("the report is past the limit of %d tools", tooldef.MaxSiteTools)
	}
	for i := range tools {
		if !tools[i].Definition.IsValid() {
			return nil, errors.New("the report has a tool without a valid definition")
		}
		tools[i].Definition = rawjson.Compact(tools[i].Definition)
	}

	set := &toolset{ToolsetDefined: events.ToolsetDefined{Hash: tunnel.ToolsetHash(tools)}}
	for _, tool := range tools {
		definition, err := tooldef.Read(tool.Definition)
		if err != nil {
			l.sites.config.Logger.Warn("a site's tool is withheld", "site", l.site.Name, "reason", err)
			continue
		}
		hash := tooldef.Hash(tool.Definition)
		set.noteRuleFacts(tool, definition.Name, hash)
		set.definitions = append(set.definitions, events.ToolDefined{Tool: definition.Name, Hash: hash, Definition: json.RawMessage(tool.Definition)})
		set.Tools = append(set.Tools, events.ToolsetEntry{
			Definition: hash, ReadOnly: tool.ReadOnly, Confirm: tool.Confirm, Asks: tool.Asks, Whole: tool.Whole,
		})
	}
	set.Instructions = readInstructions(tools)
	set.newBytes = ledger.Get(l.sites.config.Ledger, set.bytesNewTo)
	return set, nil
}

// readInstructions gathers each server's instructions, as far as the limits go.
func readInstructions(tools []tunnel.Tool) (all []events.Instructions) {
	places := map[int]int{} // in all, by the server's number
	room := tunnel.MaxSiteInstructions
	for _, tool := range tools {
		text := rawjson.Prefix(tool.Instructions, min(room, tunnel.MaxInstructions))
		if tool.Server != 0 && text != "" {
			room -= len(text)
			places[tool.Server] = len(all)
			all = append(all, events.Instructions{Text: text})
		}
		if place, instructed := places[tool.Server]; instructed {
			all[place].Definitions = append(all[place].Definitions, tooldef.Hash(tool.Definition))
		}
	}
	return all
}

func (t *toolset) bytesNewTo(s *projections.State) int {
	if s.HasToolset(t.Hash) {
		return 0
	}
	size := toolsetEntryBytes*len(t.Tools) + len(rawjson.Encode(t.Instructions))
	size += len(rawjson.Encode(t.Prefixes)) + len(rawjson.Encode(t.AdminOnly)) + len(rawjson.Encode(t.Unlogged))
	for _, definition := range t.definitions {
		if !s.HasDefinition(definition.Hash) {
			size += len(definition.Definition)
		}
	}
	return size
}

// logToolset adds to the catalog whatever it lacks of a toolset.
func (l *link) logToolset(set *toolset) error {
	if set == nil || ledger.Get(l.sites.config.Ledger, func(s *projections.State) bool { return s.HasToolset(set.Hash) }) {
		return nil
	}
	if len(set.definitions) < len(set.Tools) {
		return errors.New("the Hub had no room for the tools that it held back; the next tunnel brings them again")
	}
	_, err := l.sites.config.Ledger.Change(events.Catalog, events.BySite(l.site), set.catalogEvents)
	if errors.Is(err, ledger.ErrLog) {
		return ledger.ErrLog // its cause is not for the site
	}
	return err
}

func (t *toolset) catalogEvents(s *projections.State) ([]events.Body, error) {
	if s.HasToolset(t.Hash) {
		return nil, nil
	}
	var facts []events.Body
	for _, definition := range t.definitions {
		if !s.HasDefinition(definition.Hash) {
			facts = append(facts, definition)
		}
	}
	return append(facts, t.ToolsetDefined), nil
}

// toolsNotIn names the tools that the log has for the site, and that a newer toolset has changed or dropped.
func (l *link) toolsNotIn(newer *toolset) (names []string) {
	unchanged := map[events.ToolsetEntry]bool{}
	if newer != nil {
		for _, entry := range newer.Tools {
			unchanged[entry] = true
		}
	}
	logged := ledger.Get(l.sites.config.Ledger, func(s *projections.State) []projections.Tool { return s.ToolsAt(s.SiteByID(l.site.ID)) })
	for _, tool := range logged {
		if !unchanged[tool.ToolsetEntry] {
			names = append(names, tool.Name())
		}
	}
	return names
}
