package main

import (
	"context"
	"net/http"
	"strconv"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/selection"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

type siteVersions struct{ cli.Format }

func (c *siteVersions) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "connectors", c.Format, "CONNECTOR\tSITES\tCONNECTED", func(count projections.VersionCount) []string {
		return []string{count.Version, strconv.Itoa(count.Sites), strconv.Itoa(count.Connected)}
	})
}

type siteRotateKey struct {
	Labels          []string `arg:"" optional:"" help:"Only these sites."`
	Tag             string   `help:"Only sites with this tag; 'All sites' is every one."`
	Where           string   `placeholder:"EXPR" help:"Only sites where this is true, such as 'site.keyAgeDays > 90'."`
	SitesFrom       string   `placeholder:"JOB" help:"Only the sites of this job of yours."`
	SitesFromFilter string   `placeholder:"EXPR" help:"Only those of them whose answers pass this filter."`
	DryRun          bool     `help:"Print the sites without asking them."`
	cli.Format
}

func (c *siteRotateKey) Run(ctx context.Context, hub *commands) error {
	sites := selection.Selection{Tag: c.Tag, Where: c.Where}
	if len(c.Labels) > 0 {
		sites.Sites = c.Labels
	}
	switch {
	case c.SitesFrom != "":
		sites.SitesFrom = &events.SitesFrom{JobID: c.SitesFrom, Filter: c.SitesFromFilter}
	case c.SitesFromFilter != "":
		return cli.UsageError("--sites-from-filter goes with --sites-from")
	case sites.Sites == nil && c.Tag == "" && c.Where == "":
		return cli.UsageError("choose the sites: by label, or with --tag, --where or --sites-from")
	}
	body := rawjson.Encode(admin.KeyRotationRequest{Selection: sites, DryRun: c.DryRun})
	changed, err := request[admin.Changes](ctx, hub, http.MethodPost, path("key-rotations"), body)
	if err != nil {
		return err
	}
	if c.JSON {
		return cli.PrintJSON(changed)
	}
	printPlan(changed, c.DryRun)
	return nil
}

// siteKey describes the key of a site, or returns "" if it has none.
func siteKey(key admin.KeyView) string {
	if key.Digest == "" {
		return ""
	}
	text := key.Digest + ", since " + moment(key.Since)
	if !key.RotationAsked.IsZero() {
		text += "; a new one was asked for " + moment(key.RotationAsked)
	}
	return text
}
