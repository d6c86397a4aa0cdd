package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/hub/stores"
)

type exportCommand struct{}

func (*exportCommand) Run(ctx context.Context, replay *commands) error {
	if cli.IsTerminal(os.Stdout) {
		return cli.UsageError("send the bundle to a file: replay export > audit.jsonl")
	}
	return replay.read(ctx, func(log *record) error {
		count, err := audit.Export(ctx, log, cli.Stdout)
		if err == nil {
			cli.Note("Exported %d events.", count)
		}
		return err
	})
}

type copyCommand struct {
	To string `required:"" placeholder:"URL" help:"The empty store: sqlite:PATH, postgres://… or esdb://…."`
}

func (c *copyCommand) Run(ctx context.Context, replay *commands) error {
	if replay.readsThroughHub() {
		return cli.UsageError("a hub withholds its credentials, so another cannot be made through its URL; copy from --data or --store")
	}
	if replay.File != "" {
		return cli.UsageError("a bundle withholds the hub's credentials, so a hub cannot be made from it; copy from --data or --store")
	}
	return replay.read(ctx, func(log *record) error {
		to := stores.Location(c.To)
		store, err := to.Open(ctx)
		if err != nil {
			return err
		}
		return errors.Join(copyAndVerify(ctx, log, &record{Source: store, store: store}, to.OrdersStreams()), store.Close())
	})
}

func copyAndVerify(ctx context.Context, from, to *record, ordersStreams bool) error {
	if err := audit.BeginCopy(ctx, to.store); err != nil {
		return err
	}
	count, err := audit.Copy(ctx, from, to.store, ordersStreams)
	if errors.Is(err, audit.ErrOtherCopy) {
		return err
	}
	if err != nil {
		return fmt.Errorf("the copy is incomplete, and no hub will start on it; once the cause is mended, the same command resumes: %w", err)
	}
	verdict, err := audit.Verify(ctx, to, audit.Trust{})
	// A true copy of a log that does not verify is as finished as it can be.
	if _, found := errors.AsType[audit.Finding](err); err == nil || found {
		err = errors.Join(err, audit.FinishCopy(to.store))
	}
	if err != nil {
		return fmt.Errorf("copied %d events, but could not verify the copy: %w", count, err)
	}
	cli.Note("Copied %d events, and the copy verifies with its %d seals. Start the hub on it with the same keys.", count, verdict.Seals)
	return nil
}
