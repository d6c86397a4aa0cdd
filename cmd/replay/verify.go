package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/keyring"
	"sitehub/internal/wire/checkpoint"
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
	return replay.readHeld(ctx, func(log *record) error {
		verdict, err := audit.Verify(ctx, log, trust)
		if err == nil && log.store != nil {
			err = audit.CheckSelection(ctx, log, verdict)
		}
		if err == nil && log.store != nil {
			verdict.Indexed, err = audit.CheckIndex(ctx, log.store)
		}
		if finding, found := errors.AsType[audit.Finding](err); found {
			return c.fail(finding)
		} else if err != nil {
			return err
		}
		if c.Key == "" {
			defer cli.Note("The root key was taken from the log itself. Give --key to check that it is the hub's.")
		}
		if len(c.Checkpoint) == 0 {
			defer cli.Note("Whoever holds the hub's keys could have rewritten and resealed it all. Give a site's --checkpoint to rule that out.")
		}
		if len(c.Checkpoint) > 0 && verdict.Checkpoints == 0 {
			defer cli.Note("No checkpoint could be compared, so whoever holds the hub's keys could have rewritten and resealed it all.")
		}
		if c.JSON {
			return cli.PrintJSON(struct {
				Verified bool `json:"verified"`
				audit.Verdict
			}{true, verdict})
		}
		printVerdict(verdict)
		return nil
	})
}

func (c *verifyCommand) fail(finding audit.Finding) error {
	err := fmt.Errorf("the log does not verify: %w", finding)
	if c.JSON {
		err = errors.Join(err, cli.PrintJSON(struct {
			Verified bool          `json:"verified"`
			Finding  audit.Finding `json:"finding"`
		}{false, finding}))
	}
	return err
}

func (c *verifyCommand) trust(replay *commands) (trust audit.Trust, err error) {
	if c.Key != "" {
		if trust.Root, err = keyring.ReadPublic(c.Key); err != nil {
			return trust, err
		}
	}
	files := c.Checkpoint
	// The hub's own newest checkpoint shows an end that was lost by accident.
	if own := filepath.Join(replay.Data, checkpoint.NewestFile); replay.readsDataFolder() {
		if _, err := os.Stat(own); err == nil {
			files = append(files, own)
		}
	}
	trust.Checkpoints, err = readCheckpoints(files)
	return trust, err
}

func readCheckpoints(files []string) (all []string, _ error) {
	for _, path := range files {
		data, err := os.ReadFile(path)
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return nil, err
		}
		notes := checkpoint.Split(string(data))
		if len(notes) == 0 || slices.Contains(notes, "") {
			return nil, fmt.Errorf("%s is not whole checkpoints, as `site checkpoint` and `hub checkpoint` print them", path)
		}
		all = append(all, notes...)
	}
	return all, nil
}

func printVerdict(v audit.Verdict) {
	if v.Part != nil {
		printPart(v)
	} else {
		printWhole(v)
	}
	cli.Printf("  Receipts     %d, their sites' signatures checked in %v across all cores\n", v.Receipts, v.ReceiptTime.Round(time.Millisecond))
	if v.Deeds.Tools > 0 {
		cli.Printf("               %d also bear out the logged tool, and %d of those the arguments\n", v.Deeds.Tools, v.Deeds.Arguments)
	}
	if v.Checkpoints > 0 {
		cli.Printf("  Checkpoints  %d from outside the log, which agree with it up to event %d\n", v.Checkpoints, v.Witnessed)
	}
	if v.Part != nil && v.Uncompared > 0 {
		cli.Printf("  Uncompared   %d checkpoints end among the events left out; ask for an export with the same --checkpoint\n", v.Uncompared)
	}
	if v.Indexed > 0 {
		cli.Printf("  Index        %d events, none of which it hides from a search\n", v.Indexed)
	}
	printPruned(v)
	if v.Withheld > 0 {
		cli.Printf("  Withheld     %d, the bodies of credentials\n", v.Withheld)
	}
	printErasures(v)
	for _, setback := range v.Setbacks {
		cli.Printf("The hub's clock went back at event %d, from %s to %s; --at cannot be relied on between those times.\n",
			setback.Event, setback.From.Format(time.RFC3339), setback.To.Format(time.RFC3339))
	}
	for _, gap := range v.Gaps {
		cli.Printf("Declared gap after event %d: the hub was restored from a backup or an older log, and what happened from %s to %s is lost.\n",
			gap.After, gap.From.Format(time.RFC3339), gap.Restored.Format(time.RFC3339))
		if gap.Lost > 0 {
			cli.Printf("  Events that a checkpoint shows to have been in it: %d.\n", gap.Lost)
		}
	}
}

func printWhole(v audit.Verdict) {
	cli.Printf("The log of hub %s verifies.\n", v.Hub)
	cli.Printf("  Events       %d, checked with their chains and seals in %v\n", v.Events, v.ChainTime.Round(time.Millisecond))
	cli.Printf("  Seals        %d; events: %d sealed, %d not yet sealed\n", v.Seals, v.Sealed, v.Unsealed)
}

func printPart(v audit.Verdict) {
	cli.Printf("This part of the log of hub %s verifies.\n", v.Hub)
	cli.Println("That proves its events genuine. It does not prove that none is missing.")
	cli.Printf("  Selection    %s, by the word of whoever exported it\n", cli.Safe(v.Part.Selection))
	cli.Printf("  Events       %d of the %d that were sealed at %s\n", v.Events-v.Omitted, v.Events, v.Part.SealedAt.Format(time.RFC3339))
}

func printErasures(v audit.Verdict) {
	if v.Erased > 0 {
		cli.Printf("  Erased       %d, the arguments in events; the rest of their bodies is the hub's signed word\n", v.Erased)
	}
	for _, erasure := range v.Erasures {
		what := "the calls"
		if erasure.Call != "" {
			what = "call " + erasure.Call
		}
		line := fmt.Sprintf("Erasure at event %d, %s: %s erased %s of %s: %s",
			erasure.Event, erasure.Time.Format(time.RFC3339), erasure.By.Name, what, erasure.Person.Name, erasure.Reason)
		cli.Println(cli.Safe(line))
		cli.Printf("  Events that it declares: %d, the last of them at %s.\n", erasure.Remainders, erasure.Until.Format(time.RFC3339))
	}
}
