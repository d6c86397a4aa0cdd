package manage

import (
	"fmt"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/hub/ledger"
	"sitehub/projections"
)

// An ImportedSite is one row of a spreadsheet. It has nothing for an empty cell.
type ImportedSite struct {
	Row         int
	Label       string
	DisplayName string
	Tags        []string
	Attributes  map[string]string
}

// Import registers the sites that the hub lacks, creates the tags that it
// lacks, and gives each site what its row has. It takes nothing away.
func Import(sites []ImportedSite) ledger.Decision {
	return func(s *projections.State) ([]events.Body, error) {
		p := newPlan(s, false)
		firstRow := make(map[string]int, len(sites)) // by label
		for _, imported := range sites {
			p.place = fmt.Sprintf("row %d: ", imported.Row)
			label := projections.Key(imported.Label)
			if row, repeated := firstRow[label]; repeated && label != "" {
				p.ok(invalid("site %.100q is also in row %d", label, row))
				continue
			}
			firstRow[label] = imported.Row
			p.importSite(imported)
		}
		p.place = ""
		return p.result()
	}
}

func (p *plan) importSite(imported ImportedSite) {
	var tags []string
	attributes := imported.Attributes
	if site := p.state.Site(imported.Label); site != nil {
		tags = slices.Clone(site.Tags)
		attributes = overlaid(site.Attributes, attributes)
	}
	for _, tag := range imported.Tags {
		if p.importTag(tag) {
			tags = append(tags, tag)
		}
	}
	entry := SiteEntry{Label: imported.Label, Tags: &tags, Attributes: &attributes}
	if imported.DisplayName != "" {
		entry.DisplayName = &imported.DisplayName
	}
	p.site(entry)
}

// importTag creates a tag if need be, and reports whether there will be one.
func (p *plan) importTag(name string) bool {
	_, exists := p.state.Tag(name)
	_, planned := p.tags[projections.Key(name)]
	switch {
	case exists || planned:
		return true
	case strings.ContainsAny(name, ",;"):
		return p.ok(invalid("%.100q may be one tag or several; give each tag a column, or first add a tag with this name", name))
	case !p.ok(checkName("tag's name", name)):
		return false
	}
	p.tag(name)
	return true
}
