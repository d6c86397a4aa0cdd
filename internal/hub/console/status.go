package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"sitehub/projections"
)

// A status is how a site stands, whoever calls it.
type status int

const (
	ready status = iota
	attention
	offline
	disabled
	notJoined
	statusCount
)

var statuses = [statusCount]struct{ key, name, tone string }{
	{"ready", "Ready", "good"},
	{"attention", "Needs attention", "warn"},
	{"offline", "Not connected", "bad"},
	{"disabled", "Disabled", "off"},
	{"waiting", "Not joined", "new"},
}

// Key names the status in a URL, and Tone is the class that colours it.
func (s status) Key() string    { return statuses[s].key }
func (s status) Tone() string   { return statuses[s].tone }
func (s status) String() string { return statuses[s].name }

// statusOf also says why a site that should be ready is not.
func statusOf(site *projections.Site, roles []*projections.Role, now time.Time) (status, string) {
	switch {
	case !site.Enabled:
		return disabled, ""
	case site.PublicKey == nil:
		return notJoined, ""
	case !site.Connected():
		return offline, site.LastClose
	}
	if trouble := troubleAt(site, roles, now); trouble != "" {
		return attention, trouble
	}
	return ready, ""
}

func troubleAt(site *projections.Site, roles []*projections.Role, now time.Time) string {
	switch report := site.Report; {
	case site.Cloned():
		return "two connectors are running with its key"
	case report == nil:
		return "it has not reported its settings"
	case !report.UseHub:
		return "'Use Hub' is off"
	case !report.VersionTakesCalls:
		return "its version does not take MCP calls"
	case !report.AcceptMCPCalls:
		return "'Accept MCP calls through the Hub' is off"
	case now.Before(site.PausedUntil):
		return "paused for another " + span(site.PausedUntil.Sub(now))
	}
	for _, server := range site.Report.Servers {
		if !server.Healthy {
			return "its server " + server.Name + " is not working"
		}
	}
	if tunnel, _ := site.Tunnel(); len(tunnel.HeldBack) > 0 {
		return "its updates come too often, and are held back"
	}
	trouble := ""
	for _, role := range roles {
		if !role.Covers(site) {
			continue
		} else if site.SiteRole(role.Name) != "" {
			return ""
		}
		trouble = "no granted role is in its Role Map"
	}
	return trouble
}

// Up to maxNamed sites, the status map names each; up to maxTiles, it links to each.
const maxNamed, maxTiles = 15, 300

// A statusMap has a cell for every site, in label order.
type statusMap struct {
	Tiles []siteRow
	Named bool

	Columns, Rows int
	Layers        []layer
}

// A layer is the cells of one status as an SVG path, which a dashed stroke
// cuts into squares. Ten thousand elements would be too slow to keep live.
type layer struct {
	Status status
	Path   string
}

func mapOf(sites []siteRow) statusMap {
	if len(sites) <= maxTiles {
		return statusMap{Tiles: sites, Named: len(sites) <= maxNamed}
	}
	const widthToHeight = 3
	m := statusMap{Columns: int(math.Ceil(math.Sqrt(widthToHeight * float64(len(sites)))))}
	m.Rows = (len(sites) + m.Columns - 1) / m.Columns
	var paths [statusCount]strings.Builder
	for start, end := 0, 1; start < len(sites); start, end = end, end+1 {
		for end < len(sites) && end%m.Columns != 0 && sites[end].Status == sites[start].Status {
			end++
		}
		fmt.Fprintf(&paths[sites[start].Status], "M%d %d.5h%d", start%m.Columns, start/m.Columns, end-start)
	}
	for s := range statusCount {
		m.Layers = append(m.Layers, layer{s, paths[s].String()})
	}
	return m
}
