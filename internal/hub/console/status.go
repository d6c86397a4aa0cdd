package console

import (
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
	if standing.Status == projections.StatusNotConnected {
		return shown, "since " + site.OfflineSince.UTC().Format("2006-01-02 15:04 UTC") + "; " + standing.Reason
	}
	return shown, standing.Reason
}

func mapOfSites(sites []siteRow) statusMap {
	var verdicts [statusCount]verdict
	for s := range statusCount {
		verdicts[s] = verdict{s.String(), s.Tone()}
	}
	cells := make([]cell, len(sites))
	for i, site := range sites {
		cells[i] = cell{site.Label, verdicts[site.Status]}
	}
	return mapOf(cells, func(label string) string { return path("sites", label) })
}
