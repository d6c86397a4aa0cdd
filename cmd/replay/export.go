package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/hub/stores"
	"sitehub/internal/when"
)

type exportCommand struct {
	Site       nonBlank    `env:"-" help:"Only events about this site, by label or identifier."`
	Person     nonBlank    `env:"-" help:"Only events about or caused by this person."`
	Since      when.Moment `env:"-" placeholder:"TIME" help:"From this time, the start of this date in UTC, or this long ago."`
	Until      when.Moment `env:"-" placeholder:"TIME" help:"Up to this time, the end of this date in UTC, or this long ago."`
	Checkpoint []string    `env:"-" type:"path" sep:"none" placeholder:"FILE" help:"Checkpoints that the part is to be verified against; may be repeated."`
}

func (c *exportCommand) Run(ctx context.Context, replay *commands) error {
	if cli.IsTerminal(os.Stdout) {
		return cli.UsageError("send the bundle to a file: replay export > audit.jsonl")
	}
	filter := audit.Filter{Site: string(c.Site), Person: string(c.Person), Since: c.Since.First, Until: c.Until.Last}
	if !filter.SelectsAll() {
		return c.exportPart(ctx, replay, filter)
	}
	return replay.read(ctx, func(log *record) error {
		count, err := audit.Export(ctx, log, cli.Stdout)
		if err == nil {
			cli.Note("Exported %d events.", count)
		}
		return err
	})
}

func (c *exportCommand) exportPart(ctx context.Context, replay *commands, filter audit.Filter) error {
	if !c.Until.IsZero() && c.Since.First.After(c.Until.Last) {
		return cli.UsageError("--since is later than --until")
	}
	checkpoints, err := readCheckpoints(c.Checkpoint)
	if err != nil {
		return err
	}
	return replay.readHeld(ctx, func(log *record) error {
		if err := log.warnOfPruning(ctx, filter.Since); err != nil {
			return err
		}
		share, err := audit.NewShare(ctx, log, filter, checkpoints)
		if err != nil {
			return err
		}
		shared, err := share.Write(ctx, cli.Stdout)
		if err != nil {
			return err
		}
		cli.Note("Exported %d events as a part of the log.", shared.Written)
		if shared.Unsealed > 0 {
			cli.Note("Left out as not yet sealed: %d. The hub seals every 5 seconds, and `hub checkpoint` seals at once.", shared.Unsealed)
		}
		if shared.Unprovable > 0 {
			cli.Note("Left out as archived too near to discarded events to be proved: %d. `replay events` shows them.", shared.Unprovable)
		}
		return nil
	})
}

// nonBlank is a filter's value. A script's empty variable must not give the whole log to the auditor of one site.
type nonBlank string

func (n *nonBlank) UnmarshalText(text []byte) error {
	if strings.TrimSpace(string(text)) == "" {
		return errors.New("it is empty; leave the flag out to export everything")
	}
	*n = nonBlank(text)
	return nil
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
