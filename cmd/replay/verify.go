package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sitehub/internal/audit"
	"sitehub/internal/checkpoint"
	"sitehub/internal/cli"
	"sitehub/internal/keyring"
	"sitehub/internal/stores"
)

type verifyCommand struct {
	Key        string   `type:"path" placeholder:"FILE" help:"The hub's public root key, root.pub, from a source that you trust."`
	Checkpoint []string `type:"path" sep:"none" placeholder:"FILE" help:"What site checkpoint or hub checkpoint printed; may be repeated."`
	cli.Format
}

func (c *verifyCommand) Run(ctx context.Context, replay *commands) error {
	trust, err := c.trust(replay)
	if err != nil {
		return err
	}
	return replay.read(ctx, func(log *record) error {
		verdict, err := audit.Verify(ctx, log, trust)
		if err != nil {
			return fmt.Errorf("the log does not verify: %w", err)
		}
		if c.Key == "" {
			defer cli.Note("The root key was taken from the log itself. Give --key to check that it is the hub's.")
		}
		if len(c.Checkpoint) == 0 {
			defer cli.Note("Whoever holds the hub's keys could have rewritten and resealed it all. Give a site's --checkpoint to rule that out.")
		}
		if c.JSON {
			return cli.PrintJSON(verdict)
		}
		printVerdict(verdict)
		return nil
	})
}

func (c *verifyCommand) trust(replay *commands) (trust audit.Trust, err error) {
	if c.Key != "" {
		if trust.Root, err = keyring.ReadPublic(c.Key); err != nil {
			return trust, err
		}
	}
	files := c.Checkpoint
	if own := filepath.Join(replay.Data, checkpoint.NewestFile); replay.Data != "" && replay.File == "" {
		if _, err := os.Stat(own); err == nil {
			files = append(files, own)
		}
	}
	for _, path := range files {
		data, err := os.ReadFile(path)
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return trust, err
		}
		notes := checkpoint.Split(string(data))
		if len(notes) == 0 {
			return trust, fmt.Errorf("%s holds no checkpoint", path)
		}
		trust.Checkpoints = append(trust.Checkpoints, notes...)
	}
	return trust, nil
}

func printVerdict(v audit.Verdict) {
	fmt.Printf("The log of hub %s verifies.\n", v.Hub)
	fmt.Printf("  %d events, their chains and %d seals, in %v\n", v.Events, v.Seals, v.ChainTime.Round(time.Millisecond))
	fmt.Printf("  %d sealed, %d not yet sealed (besides the last seal itself)\n", v.Sealed, v.Unsealed)
	fmt.Printf("  %d receipts signed by their sites, in %v of CPU\n", v.Receipts, v.ReceiptTime.Round(time.Millisecond))
	fmt.Printf("  %d checkpoints kept outside the log agree with it\n", v.Checkpoints)
	if v.Withheld > 0 {
		fmt.Printf("  %d bodies of credentials withheld\n", v.Withheld)
	}
	for _, gap := range v.Gaps {
		fmt.Printf("Declared gap after event %d: the hub was restored from a backup, and what happened from %s to %s is lost.\n",
			gap.After, gap.From.Format(time.RFC3339), gap.Restored.Format(time.RFC3339))
		if gap.Lost > 0 {
			fmt.Printf("  A kept checkpoint shows that at least %d events were in it.\n", gap.Lost)
		}
	}
}

type exportCommand struct{}

func (*exportCommand) Run(ctx context.Context, replay *commands) error {
	if cli.IsTerminal(os.Stdout) {
		return cli.UsageError("send the bundle to a file: replay export > audit.jsonl")
	}
	return replay.read(ctx, func(log *record) error {
		count, err := audit.Export(ctx, log, os.Stdout)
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
	if replay.File != "" {
		return cli.UsageError("a bundle withholds the hub's credentials, so a hub cannot be made from it; copy from --data or --store")
	}
	return replay.read(ctx, func(log *record) error {
		to := stores.Location(c.To)
		store, err := to.Open(ctx)
		if err != nil {
			return err
		}
		count, err := audit.Copy(ctx, log, store, to.OrdersStreams())
		if err == nil {
			cli.Note("Copied %d events. Check them with `replay verify --store`, and start the hub with the same keys.", count)
		}
		return errors.Join(err, store.Close())
	})
}
