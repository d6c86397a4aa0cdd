package console

import (
	"fmt"
	"net/http"
	"strconv"

	"sitehub/internal/hub/selection"
	"sitehub/projections"
)

// rotateKeys takes sites by label, or by a tag and an expression.
func (c *Console) rotateKeys(v visit) (outcome, error) {
	sites := selection.Selection{Sites: v.Form["site"], Tag: v.field("tag"), Where: v.field("where")}
	if sites.Sites == nil && sites.Tag == "" && sites.Where == "" {
		return outcome{}, problem(http.StatusBadRequest, "select one or more sites first")
	}
	decide, delays, err := c.Admin.KeyRotation(v.Context(), v.Person.ID, sites)
	if err != nil {
		return outcome{}, err
	}
	extent := func(s *projections.State) []string {
		asked, _ := decide(s) // a caution sees only a state on which the decision has succeeded
		const question = "The hub asks for a new key at %s. Calls go on meanwhile. " +
			"A copy of a site's folder made before then no longer connects."
		return append([]string{fmt.Sprintf(question, plural(int64(len(asked)), "site"))}, delays...)
	}
	return c.change(v, decide, "", extent)
}

// A connectorCount is a version of the connector on the dashboard.
type connectorCount struct {
	projections.VersionCount
	Filter string // the search that shows its sites
}

// maxVersions keeps the dashboard short, whatever the sites claim to run.
const maxVersions = 12

func connectorCounts(counts []projections.VersionCount) (shown []connectorCount) {
	for _, count := range counts[:min(len(counts), maxVersions)] {
		shown = append(shown, connectorCount{count, "site.connectorVersion == " + strconv.Quote(count.Version)})
	}
	return shown
}
