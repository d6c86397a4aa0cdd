package main

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/node"
	"sitehub/internal/keyring"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
	"sitehub/internal/wire/statement"
)

type licenseCommands struct {
	Issue   licenseIssue   `cmd:"" help:"Print a signed license." example:"hub license issue --data hub-data --sites 500 > license.jwt"`
	Install licenseInstall `cmd:"" help:"Install a license." example:"hub license install license.jwt"`
	Show    licenseShow    `cmd:"" help:"Show the license and any lockdown." example:"hub license show"`
}

type licenseIssue struct {
	Sites      int           `required:"" help:"How many sites the hub may register."`
	CheckInURL string        `name:"check-in-url" placeholder:"URL" help:"Where the hub must check in."`
	Interval   when.Duration `default:"1d" help:"How often it checks in."`
	Grace      when.Duration `default:"14d" help:"How long check-ins may fail before site connections are blocked."`
	Key        string        `type:"path" placeholder:"FILE" help:"The issuer's Ed25519 private key. The root key in the data folder by default."`
}

func (c *licenseIssue) Run(hub *commands) error {
	license := statement.License{ID: manage.NewID(), IssuedAt: statement.DateOf(time.Now()), Sites: c.Sites}
	if c.CheckInURL != "" {
		license.CheckInURL, license.IntervalSeconds, license.GraceSeconds = c.CheckInURL, int(c.Interval.Seconds()), int(c.Grace.Seconds())
	}
	if err := manage.CheckLicense(license); err != nil {
		return cli.UsageError(err.Error())
	}
	if c.Key == "" {
		if err := hub.needData(); err != nil {
			return cli.UsageError("give the issuer's key with --key, or the hub's data folder with --data")
		}
		c.Key = filepath.Join(node.KeysDir(hub.Data), keyring.RootFile)
	}
	key, err := keyring.ReadPrivate(c.Key)
	if err != nil {
		return err
	}
	signed, err := license.Sign(key)
	if err == nil {
		_, err = fmt.Fprintln(cli.Stdout, signed)
	}
	return err
}

type licenseInstall struct {
	File string `arg:"" help:"The license, or - for standard input."`
}

func (c *licenseInstall) Run(ctx context.Context, hub *commands) error {
	signed, err := readInput(c.File)
	if err != nil {
		return err
	}
	return change(ctx, hub, http.MethodPut, path("license"), rawjson.Encode(admin.SignedLicense{License: string(signed)}))
}

type licenseShow struct{ cli.Format }

func (c *licenseShow) Run(ctx context.Context, hub *commands) error {
	view, err := get[admin.LicenseView](ctx, hub, "license")
	switch {
	case err != nil:
		return err
	case c.JSON:
		return cli.PrintJSON(view)
	case view.License.ID == "":
		cli.Printf("No license is installed, so there is no limit. Sites registered: %d.\n", view.Registered)
	default:
		cli.Printf("License %s is installed. Sites allowed: %d. Sites registered: %d.\n", cli.Safe(view.License.ID), view.License.Sites, view.Registered)
	}
	if !view.FailingSince.IsZero() {
		cli.Printf("Check-ins have failed since %s: %s\n", moment(view.FailingSince), cli.Safe(view.Failure))
	}
	if view.Lockdown != "" {
		cli.Printf("The hub is in a lockdown: %s.\n", view.Lockdown)
	}
	return nil
}
