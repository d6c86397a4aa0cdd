package actors

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/tooldef"
	"sitehub/internal/wire/tunnel"
	"sitehub/projections"
)

// Bounds on the lists of a report, which every node keeps in memory for every site.
const (
	maxRoleMap  = 500
	maxServers  = 100
	maxWithheld = 200
	maxLine     = 300
)

// logReport makes a site's report, and any tools that are new to the hub, durable.
func (l *link) logReport(sent tunnel.Report, tools []byte) error {
	if len(sent.RoleMap) > maxRoleMap || len(sent.Servers) > maxServers {
		return fmt.Errorf("the report is past the limit of %d Role Map entries or %d servers", maxRoleMap, maxServers)
	}
	if err := l.handle.events.Wait(l.conn.Context()); err != nil {
		return err
	}
	clip := func(text string) string { return rawjson.Prefix(text, maxLine) }
	report := events.Report{
		UseHub: sent.UseHub, AcceptMCPCalls: sent.AcceptMCPCalls, RequireClientConfirmation: sent.RequireClientConfirmation,
		VersionTakesCalls: slices.Contains(l.Capabilities, tunnel.CapabilityCalls),
	}
	for _, entry := range sent.RoleMap {
		report.RoleMap = append(report.RoleMap, events.RoleMapEntry{HubRole: clip(entry.HubRole), SiteRole: clip(entry.SiteRole)})
	}
	for _, server := range sent.Servers {
		report.Servers = append(report.Servers, events.Server{Name: clip(server.Name), Healthy: server.Healthy, Problem: clip(server.Problem)})
	}
	for _, withheld := range sent.Withheld[:min(len(sent.Withheld), maxWithheld)] {
		report.Withheld = append(report.Withheld, events.Withheld{Tool: clip(withheld.Tool), Reason: clip(withheld.Reason)})
	}

	if !l.handle.reportBytes.AllowN(time.Now(), len(rawjson.Encode(report))) {
		return errors.New("the site is past the limit of 8 MiB of settings reports a day")
	}

	var err error
	if len(tools) > 0 {
		l.toolset, err = l.logToolset(tools)
	} else if l.toolset == "" {
		err = errors.New("the report leaves out tools that the Hub does not hold")
	}
	if err != nil {
		return err
	}
	report.Toolset = l.toolset
	changes := ledger.Get(l.system.config.Ledger, func(s *projections.State) []events.Body { return s.ToolChanges(l.site.ID, report.Toolset) })
	if l.record(append(changes, events.SettingsReported{Site: l.site, Nonce: l.Nonce, Report: report})...) != nil {
		return ledger.ErrLog
	}
	l.tell(reported{&report})
	return l.conn.Send(tunnel.Reported{Toolset: report.Toolset}, nil)
}

// logToolset returns the hash of a site's tools. The hub works out every hash
// itself, so a site cannot put its own text under another's.
func (l *link) logToolset(payload []byte) (string, error) {
	if len(payload) > tooldef.MaxSiteBytes+128*tooldef.MaxSiteTools {
		return "", errors.New("the report is past the limit of 8 MiB of tool definitions")
	}
	tools, err := rawjson.Decode[[]tunnel.Tool](payload)
	if err != nil {
		return "", fmt.Errorf("the report's tools cannot be read: %.200w", err)
	}
	if len(tools) > tooldef.MaxSiteTools {
		return "", fmt.Errorf("the report is past the limit of %d tools", tooldef.MaxSiteTools)
	}
	for i := range tools {
		if !tools[i].Definition.IsValid() {
			return "", errors.New("the report has a tool without a valid definition")
		}
		tools[i].Definition = rawjson.Compact(tools[i].Definition)
	}
	toolset := events.ToolsetDefined{Hash: tunnel.ToolsetHash(tools)}
	if ledger.Get(l.system.config.Ledger, func(s *projections.State) bool { return s.HasToolset(toolset.Hash) }) {
		return toolset.Hash, nil
	}

	var definitions []events.ToolDefined
	for _, tool := range tools {
		definition, err := tooldef.Parse(tool.Definition)
		if err != nil {
			l.system.config.Logger.Warn("a site's tool is withheld", "site", l.site.Name, "reason", err)
			continue
		}
		hash := tooldef.Hash(tool.Definition)
		definitions = append(definitions, events.ToolDefined{Tool: definition.Name, Hash: hash, Definition: json.RawMessage(tool.Definition)})
		toolset.Tools = append(toolset.Tools, events.ToolsetEntry{Definition: hash, ReadOnly: tool.ReadOnly, Confirm: tool.Confirm, Asks: tool.Asks, Whole: tool.Whole})
	}
	_, err = l.system.config.Ledger.Change(events.Catalog, events.BySite(l.site), func(s *projections.State) ([]events.Body, error) {
		return l.catalogEvents(s, toolset, definitions)
	})
	if errors.Is(err, ledger.ErrLog) {
		err = ledger.ErrLog // its cause is not for the site
	}
	return toolset.Hash, err
}

func (l *link) catalogEvents(s *projections.State, toolset events.ToolsetDefined, definitions []events.ToolDefined) ([]events.Body, error) {
	if s.HasToolset(toolset.Hash) {
		return nil, nil
	}
	var facts []events.Body
	size := 128 * len(toolset.Tools)
	for _, definition := range definitions {
		if !s.HasDefinition(definition.Hash) {
			facts, size = append(facts, definition), size+len(definition.Definition)
		}
	}
	if !l.handle.catalogBytes.AllowN(time.Now(), size) {
		return nil, errors.New("the site is past the limit of 8 MiB of new tool definitions a day")
	}
	return append(facts, toolset), nil
}
