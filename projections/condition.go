package projections

import (
	"cmp"
	"slices"

	"sitehub/events"
)

// Condition returns what the site last said of its machine. An older connector says nothing.
func (s *Site) Condition() events.Condition {
	if s.Report == nil {
		return events.Condition{}
	}
	return s.Report.Condition
}

// conditionTroubles keep their words for as long as the fault lasts.
func (s *Site) conditionTroubles() (found []string) {
	condition := s.Condition()
	if condition.DiskError != "" {
		found = append(found, "its disk is full or takes no writes, so it runs only tools that read")
	}
	if condition.SettingsError != "" {
		found = append(found, "its settings file has an error: "+condition.SettingsError)
	}
	return found
}

// A VersionCount is how many sites last connected with one version of the connector.
type VersionCount struct {
	Version   string `json:"version"`
	Sites     int    `json:"sites"`
	Connected int    `json:"connected"`
}

// ConnectorVersions counts those of a selector's sites that have ever connected, the commonest version first.
func (d *Directory) ConnectorVersions(selector Selector) []VersionCount {
	var counts []VersionCount
	places := map[string]int{}
	for site := range d.Select(selector) {
		if site.Opens == 0 {
			continue
		}
		place, seen := places[site.LastConnector]
		if !seen {
			place = len(counts)
			places[site.LastConnector] = place
			counts = append(counts, VersionCount{Version: site.LastConnector})
		}
		counts[place].Sites++
		if site.Connected() {
			counts[place].Connected++
		}
	}
	slices.SortFunc(counts, func(a, b VersionCount) int { return cmp.Or(b.Sites-a.Sites, cmp.Compare(a.Version, b.Version)) })
	return counts
}
