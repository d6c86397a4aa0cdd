package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/internal/when"
)

type eventsCommand struct {
	Stream string      `help:"Only this stream, or category: directory, credentials, site, catalog, nodes, calls, call, job, seals."`
	Type   string      `help:"Only events of this type, such as GrantRevoked."`
	Site   string      `help:"Only events about this site, by label or identifier."`
	Person string      `help:"Only events about or caused by this person."`
	Tool   string      `help:"Only events about this tool."`
	Writes bool        `help:"Only the events of calls that may change something."`
	Since  when.Moment `placeholder:"TIME" help:"From this time, the start of this date in UTC, or this long ago."`
	Until  when.Moment `placeholder:"TIME" help:"Up to this time, the end of this date in UTC, or this long ago."`
	Follow bool        `help:"Go on printing events as they come."`
	Format string      `default:"table" enum:"table,jsonl,csv" help:"table, jsonl or csv."`
	JSON   bool        `help:"The same as --format jsonl."`
}

func (c *eventsCommand) Run(ctx context.Context, replay *commands) error {
	if c.Follow && replay.File != "" {
		return cli.UsageError("a bundle has no more to come; --follow needs --data or --store")
	}
	if c.Type != "" && !slices.ContainsFunc(events.Types(), func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(c.Type)) }) {
		return cli.UsageError(fmt.Sprintf("no event has the type %q; the types are %s", c.Type, strings.Join(events.Types(), ", ")))
	}
	if !c.Until.IsZero() && c.Since.First.After(c.Until.Last) {
		return cli.UsageError("--since is later than --until")
	}
	if c.JSON {
		c.Format = "jsonl"
	}
	filter := audit.Filter{Stream: c.Stream, Type: c.Type, Site: c.Site, Person: c.Person, Tool: c.Tool, Since: c.Since.First, Until: c.Until.Last}
	filter.Writes = c.Writes
	return replay.read(ctx, func(log *record) error {
		out := bufio.NewWriter(cli.Stdout)
		show, err := audit.NewPrinter(c.Format, out)
		if err != nil {
			return err
		}
		reading, eager := log.Read(ctx, filter.Query()), c.Follow || cli.IsTerminal(os.Stdout)
		if c.Follow {
			reading, err = events.Follow(ctx, log.store, filter.Query()), out.Flush()
		}
		if err != nil {
			return err
		}
		for event, err := range reading {
			if r, selected := filter.Select(event); err == nil && selected {
				if err = show(r); err == nil && eager {
					log.status.Clear()
					err = out.Flush()
				}
			}
			if err != nil && (!c.Follow || ctx.Err() == nil) { // an interrupt is how following ends
				return errors.Join(out.Flush(), err)
			}
		}
		return out.Flush()
	})
}
