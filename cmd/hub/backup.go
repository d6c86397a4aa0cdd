package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/backup"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
)

func (f storeFlags) place(hub *commands) (backup.Place, error) {
	keysDir := cmp.Or(f.KeysDir, node.KeysDir(hub.Data))
	return backup.Place{DataDir: hub.Data, KeysDir: keysDir, Store: stores.In(hub.Data, f.Store)}, hub.needData()
}

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to write, or - for standard output. It holds the hub's private keys."`
	storeFlags
}

func (c *backupCommand) Run(ctx context.Context, hub *commands) error {
	place, err := c.place(hub)
	if err != nil {
		return err
	}
	var count int64
	name := c.File
	switch {
	case c.File != "-":
		count, err = backup.Write(ctx, place, c.File)
	case cli.IsTerminal(os.Stdout):
		return cli.UsageError("a backup holds the hub's private keys; send it to a file or a pipe, not to a terminal")
	default:
		name = "standard output"
		count, err = backup.Stream(ctx, place, cli.Stdout)
	}
	if err == nil {
		cli.Note("Wrote %d events and the hub's keys to %s. Keep it as safe as the keys.", count, name)
	}
	return err
}

type restoreCommand struct {
	File         string `arg:"" type:"path" help:"A file from hub backup."`
	RevokeTokens bool   `help:"Revoke every token, connected assistant and invitation in the backup."`
	storeFlags
}

func (c *restoreCommand) Run(ctx context.Context, hub *commands) error {
	place, err := c.place(hub)
	if err != nil {
		return err
	}
	if c.File == "-" {
		return cli.UsageError("a backup cannot be read from standard input; name its file, or ./- for a file called -")
	}
	gap, err := backup.Restore(ctx, c.File, place, c.RevokeTokens)
	if err != nil {
		return err
	}
	printGap("Restored", gap, place, c.RevokeTokens)
	return nil
}

type declareGapCommand struct {
	RevokeTokens bool `help:"Revoke every token, connected assistant and invitation in the log."`
	storeFlags
}

func (c *declareGapCommand) Run(ctx context.Context, hub *commands) error {
	place, err := c.place(hub)
	if err != nil {
		return err
	}
	gap, err := backup.DeclareGap(ctx, place, c.RevokeTokens)
	if err != nil {
		return err
	}
	printGap("Kept", gap, place, c.RevokeTokens)
	return nil
}

func printGap(verb string, gap backup.Gap, place backup.Place, revokedTokens bool) {
	until := gap.Until.Format(time.RFC3339)
	cli.Note("%s %d events, up to %s, and logged the gap for auditors. A new admin token is in %s.",
		verb, gap.Events, until, filepath.Join(place.DataDir, node.AdminTokenFile))
	cli.Note("Warning: every revocation since %s is lost. Grants, people, sites and passwords that were removed after it are back; check them.", until)
	if !revokedTokens {
		cli.Note("Warning: so are the tokens that were revoked after it. --revoke-tokens would have revoked them all.")
	}
	cli.Note("The hub has working keys number %d. Sites that have seen newer ones will refuse it until you run `hub keys rotate`.", gap.KeyNumber)
}
