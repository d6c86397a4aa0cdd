package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/node"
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
		_, err = fmt.Fprint(cli.Stdout, cli.SafeLines(signed.Checkpoint))
	}
	return err
}

// isStopped reports whether a request failed because no hub is running.
func isStopped(err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failure.Op == "dial" && !failure.Timeout() || errors.Is(err, errNeverStarted)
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
