package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"sitehub/events"
	"sitehub/internal/archive/location"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/prune"
	"sitehub/internal/rawjson"
	"sitehub/internal/when"
)

type pruneCommand struct {
	Before    when.Moment `required:"" env:"-" placeholder:"TIME" help:"Prune what is older than this: an RFC 3339 time, a date (its start, in UTC), or a duration ago."`
	Archive   string      `placeholder:"DIR|URL" help:"Keep the events in this folder on the hub's machine, or at s3://BUCKET/PREFIX."`
	NoArchive bool        `env:"-" help:"Discard the events for good."`
	cli.Format
}

func (c *pruneCommand) Run(ctx context.Context, hub *commands) error {
	where, err := c.where(hub)
	if err != nil {
		return err
	}
	status, err := followPruning(ctx, hub, admin.PruneRequest{Before: c.Before.First, Archive: where})
	if err != nil {
		return err
	}
	if c.JSON {
		err = cli.PrintJSON(status)
	} else if status.Failure == "" || status.Events > 0 {
		printPruning(status, where)
	}
	if status.Failure != "" {
		return errors.New(status.Failure)
	}
	return err
}

func (c *pruneCommand) where(hub *commands) (string, error) {
	switch {
	case c.NoArchive && c.Archive != "":
		return "", cli.UsageError("give --archive or --no-archive, not both")
	case c.NoArchive:
		return events.NoArchive, nil
	case c.Archive == "":
		return "", cli.UsageError("say where the events go: --archive DIR, --archive s3://BUCKET/PREFIX, or --no-archive to discard them")
	case c.Archive == events.NoArchive:
		return "", cli.UsageError("to discard the events, give --no-archive; for a folder of that name, ./" + events.NoArchive)
	case hub.URL == "" && !location.IsURL(c.Archive): // the hub is on this machine
		return filepath.Abs(c.Archive)
	}
	return c.Archive, nil
}

// followPruning shows a pruning's progress, and returns how it ended.
func followPruning(ctx context.Context, hub *commands, asked admin.PruneRequest) (prune.Status, error) {
	client, err := hub.api()
	if err != nil {
		return prune.Status{}, err
	}
	body, err := client.Open(ctx, http.MethodPost, path("prune"), rawjson.Encode(asked))
	if err != nil {
		return prune.Status{}, err
	}
	defer body.Close()
	var line cli.Status
	defer line.Clear()
	for lines := bufio.NewScanner(body); lines.Scan(); {
		status, err := rawjson.Decode[prune.Status](lines.Bytes())
		if err != nil {
			break
		}
		if !status.Running {
			return status, nil
		}
		line.Show("pruned %d events", status.Events)
	}
	return prune.Status{}, errors.New("the pruning was cut short; nothing is lost, and the same command goes on from where it stopped")
}

func printPruning(status prune.Status, where string) {
	before := status.Before.UTC().Format(time.RFC3339)
	fate := "and discarded them"
	if where != events.NoArchive {
		fate = fmt.Sprintf("to %s (segments: %d, bytes: %d)", cli.Safe(where), status.Segments, status.Bytes)
	}
	if status.Events == 0 {
		cli.Printf("Nothing from before %s can be pruned.\n", before)
	} else {
		cli.Printf("Pruned %d events from before %s %s.\n", status.Events, before, fate)
	}
	if status.Kept > 0 {
		cli.Note("Events that stay, because the hub's state or unfinished work needs them: %d.", status.Kept)
	}
	if status.HeldBy != "" {
		cli.Note("Warning: later events stay, because %s has yet to be given them.", status.HeldBy)
	}
}
