package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"sitehub/projections"
)

// A status is a projections.Status, by its place on the page.
type status int

const statusCount status = 5

var statuses = [statusCount]struct {
	of        projections.Status
	key, tone string
}{
	{projections.StatusReady, "ready", "good"},
	{projections.StatusAttention, "attention", "warn"},
	{projections.StatusNotConnected, "offline", "bad"},
	{projections.StatusDisabled, "disabled", "off"},
	{projections.StatusNotJoined, "waiting", "new"},
}

// Key names the status in a URL, and Tone is the class that colours it.
func (s status) Key() string    { return statuses[s].key }
func (s status) Tone() string   { return statuses[s].tone }
func (s status) String() string { return capital(string(statuses[s].of)) }

// statusOf returns how to show a site's standing, and the reason for it.
func statusOf(standing projections.Standing, site *projections.Site) (shown status, why string) {
	for statuses[shown].of != standing.Status {
		shown++
	}
	if standing.Cause == projections.CausePaused {
		return shown, "paused for another " + span(time.Until(site.PausedUntil))
	}
	return shown, standing.Reason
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
