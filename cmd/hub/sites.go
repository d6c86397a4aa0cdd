package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/projections"
)

type siteCommands struct {
	Add       siteAdd       `cmd:"" help:"Register a site." example:"hub site add east-lab --name 'East Lab' --tag East"`
	List      siteList      `cmd:"" help:"List the sites." example:"hub site list --where 'site.attributes.region == \"East\" && !site.connected'"`
	Show      siteShow      `cmd:"" help:"Show a site and its last report." example:"hub site show east-lab"`
	Enable    siteEnable    `cmd:"" help:"Let calls go to a site again." example:"hub site enable east-lab"`
	Disable   siteDisable   `cmd:"" help:"Stop calls to a site." example:"hub site disable east-lab"`
	Rename    siteRename    `cmd:"" help:"Change a site's display name." example:"hub site rename east-lab 'East Laboratory'"`
	Set       siteSet       `cmd:"" help:"Set or remove a site's attributes." example:"hub site set east-lab region=East pos_version=4.10"`
	Import    siteImport    `cmd:"" help:"Add and update sites from a CSV or .xlsx file." example:"hub site import shops.xlsx --label-column 'Shop ID' --tag-column Region --dry-run"`
	Tag       siteTag       `cmd:"" help:"Give a site a tag." example:"hub site tag east-lab Labs"`
	Untag     siteUntag     `cmd:"" help:"Take a tag from a site." example:"hub site untag east-lab Labs"`
	Versions  siteVersions  `cmd:"" help:"Count the sites by the version of their connector." example:"hub site versions"`
	RotateKey siteRotateKey `cmd:"" help:"Ask sites to replace their keys." example:"hub site rotate-key --tag East --where 'site.keyAgeDays > 90'"`
	Remove    siteRemove    `cmd:"" help:"Remove a site and close its tunnel." example:"hub site remove east-lab"`
}

type labelled struct {
	Label string `arg:"" help:"The site's label."`
}

func (l labelled) patch(ctx context.Context, hub *commands, entry admin.SiteEntry) error {
	return change(ctx, hub, http.MethodPatch, path("sites", l.Label), rawjson.Encode(entry))
}

type siteAdd struct {
	labelled
	Name string   `aliases:"display-name" help:"Its display name. The label by default."`
	Tag  []string `sep:"none" help:"A tag to give it; may be repeated."`
}

func (c *siteAdd) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPost, path("sites"), rawjson.Encode(admin.SiteEntry{Label: c.Label, DisplayName: &c.Name, Tags: &c.Tag}))
}

func siteState(site admin.SiteView) string {
	state := "not connected"
	switch {
	case site.Cloned:
		state = "two connectors"
	case site.Connected:
		state = "connected"
	case !site.Joined:
		state = "not joined"
	}
	if !site.Enabled {
		state += ", disabled"
	}
	if len(site.HeldBack) > 0 {
		state += ", updates held back"
	} else if site.Standing.Status == projections.StatusAttention && !site.Cloned {
		state += ", but " + site.Standing.Reason
	}
	return state
}

func offlineSince(site admin.SiteView) string {
	if site.Connected || !site.Joined || site.OfflineSince.IsZero() { // A hub of release 0.1.0 does not say.
		return ""
	}
	return moment(site.OfflineSince)
}

type siteList struct {
	Where string `placeholder:"EXPRESSION" help:"Only the sites at which this is true."`
	cli.Format
}

func (c *siteList) Run(ctx context.Context, hub *commands) error {
	const headings = "LABEL\tNAME\tTAGS\tSTATE\tCONNECTOR\tOFFLINE SINCE\tATTRIBUTES"
	cells := func(s admin.SiteView) []string {
		return []string{s.Label, s.DisplayName, strings.Join(s.Tags, ", "), siteState(s), s.Connector, offlineSince(s), cli.Pairs(s.Attributes)}
	}
	if c.Where == "" {
		return list(ctx, hub, "sites", c.Format, headings, cells)
	}
	selection, err := request[admin.Selection](ctx, hub, http.MethodGet, path("selection")+"?where="+url.QueryEscape(c.Where), nil)
	if err != nil {
		return err
	}
	if selection.Skipped.Count > 0 {
		defer cli.Note("Warning: %s", selection.Skipped)
	}
	return cli.Table(c.Format, selection.Sites, headings, cells)
}

type siteShow struct {
	labelled
	cli.Format
}

func (c *siteShow) Run(ctx context.Context, hub *commands) error {
	site, err := get[admin.SiteDetail](ctx, hub, "sites", c.Label)
	if err != nil {
		return err
	} else if c.JSON {
		return cli.PrintJSON(site)
	}
	line := func(name, value string) {
		if value != "" {
			cli.Printf("%-28s %s\n", name, cli.Safe(value))
		}
	}
	line("Label", site.Label)
	line("Name", site.DisplayName)
	line("Identifier", site.SiteIdentifier)
	line("Tags", strings.Join(site.Tags, ", "))
	line("Attributes", cli.Pairs(site.Attributes))
	line("State", siteState(site.SiteView))
	line("Status", strings.TrimSuffix(string(site.Standing.Status)+": "+site.Standing.Reason, ": "))
	line("Connector", site.Connector)
	line("Host", site.Host)
	line("Offline since", offlineSince(site.SiteView))
	line("Platform", site.Condition.Platform)
	line("Key", siteKey(site.Key))
	line("Settings hash", site.Condition.SettingsHash)
	line("Settings error", site.Condition.SettingsError)
	line("Disk takes no writes", site.Condition.DiskError)
	line("Last tunnel closed because", site.LastClose)
	for _, part := range site.HeldBack {
		line("Held back", fmt.Sprintf("updates of its %s, which come too often; the hub applies the latest when its turn comes", part))
	}
	if report := site.Report; report != nil {
		line("Use Hub", cli.YesNo(report.UseHub))
		line("Accept MCP calls", cli.YesNo(report.AcceptMCPCalls))
		line("Require client confirmation", cli.YesNo(report.RequireClientConfirmation))
		line("Accept rollouts", cli.YesNo(report.AcceptRollouts))
		for _, entry := range report.RoleMap {
			line("Role Map", entry.HubRole+" = "+entry.SiteRole)
		}
		for _, server := range report.Servers {
			line("Server", server.Name+": "+cmp.Or(server.Problem, "healthy"))
		}
		line("Tools", strings.Join(site.Tools, ", "))
		line("Waiting for approval", strings.Join(site.Waiting, ", "))
		for _, withheld := range report.Withheld {
			line("Withheld", withheld.Tool+": "+withheld.Reason)
		}
	}
	return nil
}

type siteEnable struct{ labelled }

func (c *siteEnable) Run(ctx context.Context, hub *commands) error {
	return c.patch(ctx, hub, admin.SiteEntry{Enabled: new(true)})
}

type siteDisable struct{ labelled }

func (c *siteDisable) Run(ctx context.Context, hub *commands) error {
	return c.patch(ctx, hub, admin.SiteEntry{Enabled: new(false)})
}

type siteRename struct {
	labelled
	Name string `arg:"" help:"The new display name."`
}

func (c *siteRename) Run(ctx context.Context, hub *commands) error {
	return c.patch(ctx, hub, admin.SiteEntry{DisplayName: &c.Name})
}

type siteTag struct {
	labelled
	Tag string `arg:"" help:"The tag."`
}

func (c *siteTag) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodPut, path("sites", c.Label, "tags", c.Tag), nil)
}

type siteUntag siteTag

func (c *siteUntag) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("sites", c.Label, "tags", c.Tag), nil)
}

type siteRemove struct{ labelled }

func (c *siteRemove) Run(ctx context.Context, hub *commands) error {
	return change(ctx, hub, http.MethodDelete, path("sites", c.Label), nil)
}
