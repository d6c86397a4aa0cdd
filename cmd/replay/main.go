// Replay reads a hub's event log for auditors. It never writes to it.
package main

import (
	"context"
	"errors"
	"iter"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/gctune"
	"sitehub/internal/hub/stores"
)

type commands struct {
	Data    string   `type:"path" placeholder:"DIR" help:"Read the log in a hub's data folder."`
	Store   string   `placeholder:"URL" help:"Read the log in a store: sqlite:PATH, postgres://… or esdb://…."`
	File    string   `type:"path" placeholder:"EXPORT" help:"Read a bundle from replay export."`
	Archive []string `sep:"none" env:"-" placeholder:"DIR|URL" help:"Also read pruned events, from this folder or s3:// URL; may be repeated."`
	hubFlags
	Version cli.VersionFlag `help:"Print the version." env:"-"`

	Events eventsCommand `cmd:"" help:"Print the record, filtered." example:"replay events --data hub-data --site east-lab --since 7d"`
	Sites  sitesCommand  `cmd:"" help:"Print what list_sites would have told a person." example:"replay sites --data hub-data --person ana --at 2026-03-01T14:00:00Z"`
	Who    whoCommand    `cmd:"" help:"Print who could call a site, and through which role, tag and event." example:"replay who --data hub-data --site east-lab --at 2026-03-01"`
	Call   callCommand   `cmd:"" help:"Print one call's whole story." example:"replay call --data hub-data 019b5a0e-7c1d-7e55-8a3f-2f6d1c9e4b70"`
	Verify verifyCommand `cmd:"" help:"Check the chains, seals and receipts." example:"replay verify --file audit.jsonl --key root.pub --checkpoint east-lab.checkpoints"`
	Export exportCommand `cmd:"" help:"Print a bundle that verifies offline: the whole log, or a part." example:"replay export --data hub-data > audit.jsonl\nreplay export --data hub-data --site east-lab --since 2026-03-01 > east-lab.jsonl"`
	Copy   copyCommand   `cmd:"" help:"Copy the log to an empty store, or finish a copy. Stop the hub first." example:"replay copy --data hub-data --to postgres://sitehub@db.example.com/sitehub"`
}

func main() {
	gctune.Start()
	cli.Main(cli.Program{
		Name: "replay", EnvPrefix: "HUB", Description: "Reads a Sitehub event log, with the hub running or not.",
		Example: "replay events --data hub-data --person ana\nreplay verify --data hub-data",
	}, &commands{})
}

// A record is the log that the flags name. Reading it shows progress on a terminal.
type record struct {
	audit.Source
	store  events.Store  // nil for a bundle or a hub
	remote *audit.Remote // nil unless it is a hub
	status cli.Status

	hasArchive bool
}

func (c *commands) readUnarchived(ctx context.Context, use func(*record) error) error {
	if c.readsThroughHub() {
		log, err := c.open()
		if err != nil {
			return err
		}
		return use(log)
	}
	if c.File != "" {
		return use(&record{Source: audit.Bundle(c.File)})
	} else if c.Data == "" && c.Store == "" {
		return cli.UsageError("say which log: --data DIR, --store URL, --url URL or --file EXPORT")
	}
	store, err := stores.In(c.Data, c.Store).OpenReadOnly(ctx)
	if err != nil {
		return err
	}
	err = audit.CheckFinished(ctx, store)
	if err == nil {
		err = use(&record{Source: store, store: store})
	}
	return errors.Join(err, store.Close())
}

func (r *record) Read(ctx context.Context, query events.Query) iter.Seq2[events.Event, error] {
	return r.withProgress(r.Source.Read(ctx, query))
}

// Search implements audit.Searcher.
func (r *record) Search(ctx context.Context, filter audit.Filter, query events.Query) iter.Seq2[events.Event, error] {
	return r.withProgress(audit.Search(ctx, r.Source, filter, query))
}

func (r *record) withProgress(reading iter.Seq2[events.Event, error]) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		defer r.status.Clear()
		count, shown := 0, time.Now()
		for event, err := range reading {
			if count++; count%1000 == 0 && time.Since(shown) > 300*time.Millisecond {
				shown = time.Now()
				r.status.Show("read %d events, up to %s", count, event.Time.Format(time.RFC3339))
			}
			if !yield(event, err) {
				return
			}
		}
	}
}
