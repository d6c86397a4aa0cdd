package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/backup"
	"sitehub/internal/hub/node"
	"sitehub/internal/hub/stores"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
)

type checkpointCommand struct{}

func (*checkpointCommand) Run(ctx context.Context, hub *commands) error {
	signed, err := request[admin.SignedCheckpoint](ctx, hub, http.MethodPost, path("checkpoint"), nil)
	if isStopped(err) && hub.Data != "" && hub.URL == "" {
		cli.Note("The hub is not running. This is the last checkpoint that it made.")
		signed.Checkpoint, err = hub.readData(checkpoint.NewestFile)
		signed.Checkpoint += "\n"
	}
	if err == nil {
		_, err = fmt.Print(cli.SafeLines(signed.Checkpoint))
	}
	return err
}

// isStopped reports whether a request failed because no hub is running.
func isStopped(err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failure.Op == "dial" && !failure.Timeout() || errors.Is(err, errNeverStarted)
}

func (f storeFlags) place(hub *commands) (backup.Place, error) {
	return backup.Place{DataDir: hub.Data, KeysDir: cmp.Or(f.KeysDir, node.KeysDir(hub.Data)), Store: stores.In(hub.Data, f.Store)}, hub.needData()
}

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to write. It holds the hub's private keys."`
	storeFlags
}

func (c *backupCommand) Run(ctx context.Context, hub *commands) error {
	place, err := c.place(hub)
	if err != nil {
		return err
	}
	count, err := backup.Write(ctx, place, c.File)
	if err == nil {
		cli.Note("Wrote %d events and the hub's keys to %s. Keep it as safe as the keys.", count, c.File)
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
	restored, err := backup.Restore(ctx, c.File, place, c.RevokeTokens)
	if err != nil {
		return err
	}
	until := restored.Until.Format(time.RFC3339)
	cli.Note("Restored %d events, up to %s, and logged the gap for auditors. A new admin token is in %s.",
		restored.Events, until, filepath.Join(hub.Data, node.AdminTokenFile))
	cli.Note("Warning: every revocation since %s is lost. Grants, people, sites and passwords that were removed after it are back; check them.", until)
	if !c.RevokeTokens {
		cli.Note("Warning: so are the tokens that were revoked after it. --revoke-tokens would have revoked them all.")
	}
	cli.Note("The hub has working keys number %d. Sites that have seen newer ones will refuse it until you run `hub keys rotate`.", restored.KeyNumber)
	return nil
}

type keyCommands struct {
	Rotate keysRotate `cmd:"" help:"Certify new working keys with the root key. Sites follow by themselves." example:"hub keys rotate --data /var/lib/sitehub --root-key /media/offline/root.key"`
}

type keysRotate struct {
	KeysDir string `name:"keys" type:"path" placeholder:"DIR" help:"The folder of the hub's keys. DIR/keys in the data folder by default."`
	RootKey string `type:"path" placeholder:"FILE" help:"The root's private key, if it has been moved out of that folder."`
}

func (c *keysRotate) Run(ctx context.Context, hub *commands) error {
	if err := hub.needData(); err != nil {
		return err
	}
	ring, err := keyring.Open(cmp.Or(c.KeysDir, node.KeysDir(hub.Data)))
	if err != nil {
		return err
	}
	root, err := keyring.ReadPrivate(cmp.Or(c.RootKey, filepath.Join(ring.Dir, keyring.RootFile)))
	if err != nil {
		return fmt.Errorf("rotating needs the root key; give it with --root-key: %w", err)
	}
	if err := ring.Rotate(root); err != nil {
		return err
	}
	switch changed, err := request[admin.Changes](ctx, hub, http.MethodPost, path("keys", "reload"), nil); {
	case isStopped(err):
		cli.Note("Wrote new working keys. The hub is not running, and will use them when it starts.")
	case err != nil:
		return fmt.Errorf("the new keys are written, and the hub will use them when it next starts, but it could not be told now: %w", err)
	case len(changed.Changes) == 0:
		return fmt.Errorf("the new keys are written to %s, but the running hub reads its keys from another folder; copy %s there and restart it", ring.Dir, keyring.WorkingFile)
	default:
		printChanges(changed)
	}
	return nil
}
