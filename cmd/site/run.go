package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"sitehub/internal/cli"
	"sitehub/internal/gctune"
	"sitehub/internal/hubhttp"
	"sitehub/internal/site/connector"
	"sitehub/internal/site/siteconfig"
	"sitehub/internal/wire/tunnel"
)

type runCommand struct {
	folder
	settingsFile
	Hub        string `placeholder:"URL" help:"The hub to join, if the site has not joined one."`
	InviteFile string `type:"path" placeholder:"FILE" help:"The file that holds the invitation. It is read only if the site has not joined."`
	naming
	reach
	cli.Logging
}

// settingsFile does not read SITE_CONFIG, which names join's template: a site may have narrowed its copy since.
type settingsFile struct {
	Config string `type:"path" placeholder:"FILE" env:"SITE_SETTINGS" help:"Read the settings from this file, in place of the folder's site.yaml."`
}

func (c *runCommand) Run(ctx context.Context) error {
	options := connector.Options{Dir: c.Dir, Settings: c.Config, Logger: c.Logger(), Reach: hubhttp.Options(c.reach)}
	identity, err := connector.LoadIdentity(c.Dir)
	if errors.Is(err, connector.ErrNotJoined) && (c.Hub != "" || c.InviteFile != "") {
		err = c.join(ctx, options)
	} else if err == nil {
		c.warnIfJoinedOtherwise(identity, options.Logger)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being stopped while waiting for the hub is no failure
	}
	if err != nil {
		return err
	}
	site, err := connector.Open(options)
	if err != nil {
		connector.ReportFailedStart(ctx, options, err)
		return err
	}
	gctune.Start()
	return site.Run(ctx)
}

func (c *runCommand) join(ctx context.Context, options connector.Options) error {
	if c.Hub == "" || c.InviteFile == "" {
		return fmt.Errorf("%w in %s; give both --hub and --invite-file, or run `site join` first", connector.ErrNotJoined, c.Dir)
	}
	label, err := c.label()
	if err != nil {
		return err
	}
	// The settings are checked first, so that a mistake in them does not use up the invitation.
	if err := connector.CheckSettings(options); errors.Is(err, os.ErrNotExist) && c.Config == "" {
		return cli.UsageError("give the site's settings with --config FILE, or put a " + siteconfig.FileName + " in " + c.Dir)
	} else if err != nil {
		return err
	}
	invitation, err := cli.ReadSecret(c.InviteFile)
	if err != nil {
		return fmt.Errorf("--invite-file: %w", err)
	}
	if _, err := tunnel.InvitingHub(invitation); err != nil {
		return fmt.Errorf("--invite-file: %s must hold the invitation alone, and %w", c.InviteFile, err)
	}
	enrolment := connector.Enrolment{Dir: c.Dir, Hub: c.Hub, Invitation: invitation, Label: label, Reach: options.Reach}
	joined, err := connector.JoinPatiently(ctx, enrolment, options.Logger)
	if err != nil {
		return fmt.Errorf("cannot join: %w", err)
	}
	options.Logger.Info("joined the hub", "hub", joined.Hub, "label", joined.Label)
	return nil
}

// warnIfJoinedOtherwise shows up a folder that came from another machine, as in a disk image.
func (c *runCommand) warnIfJoinedOtherwise(identity connector.Identity, logger *slog.Logger) {
	label, _ := c.label() // it matters only to a join
	otherLabel := label != "" && !strings.EqualFold(label, identity.Label)
	otherHub := c.Hub != "" && !strings.HasPrefix(strings.TrimSpace(c.Hub), identity.Hub)
	if otherLabel || otherHub {
		const message = "the site has joined under another hub or label than is given now, and keeps those; `site join` changes them"
		logger.Warn(message, "hub", identity.Hub, "label", identity.Label)
	}
}

type naming struct {
	Label             string `help:"The site's label, for an invitation that is for a tag."`
	LabelFromHostname bool   `help:"Make the label of this machine's host name."`
}

func (n naming) label() (string, error) {
	if !n.LabelFromHostname {
		return n.Label, nil
	}
	if n.Label != "" {
		return "", cli.UsageError("give only one of --label and --label-from-hostname")
	}
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	return labelOfHost(host)
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]`)

// labelOfHost takes a host name up to its first dot. It cuts nothing off a long one, which could give two hosts one label.
func labelOfHost(host string) (string, error) {
	name, _, _ := strings.Cut(strings.ToLower(host), ".")
	label := strings.Trim(notInLabel.ReplaceAllString(name, "-"), "-")
	if label == "" || label == "localhost" || len(label) > 63 {
		return "", fmt.Errorf("the host name %q makes no label for a site; name the machine, or give --label", host)
	}
	return label, nil
}

type rotateKeyCommand struct {
	folder
	reach
}

func (c *rotateKeyCommand) Run(ctx context.Context) error {
	digest, err := connector.RotateKey(ctx, c.Dir, hubhttp.Options(c.reach))
	if err == nil {
		cli.Note("The site's key is now %s. A running connector takes it up by itself.", digest)
	}
	return err
}
