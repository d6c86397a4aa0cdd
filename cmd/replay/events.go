package main

import (
	"bufio"
	"context"
	"errors"
	"os"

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

	CursorFile cursorFile `type:"path" placeholder:"FILE" help:"Keep the place in this file, and go on from there the next time."`
}

func (c *eventsCommand) Run(ctx context.Context, replay *commands) error {
	paged := c.Follow || c.CursorFile != ""
	if paged && replay.File != "" {
		return cli.UsageError("a bundle has no more to come; --follow needs --data, --store or --url, and so does --cursor-file")
	}
	filter, err := c.filter()
	if err != nil {
		return err
	}
	if c.JSON {
		c.Format = "jsonl"
	}
	return replay.read(ctx, func(log *record) error {
		cursor, err := c.CursorFile.load()
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(cli.Stdout, 64<<10)
		show, err := audit.NewPrinter(c.Format, out)
		if err != nil {
			return err
		}
		if cursor == "" {
			if err := log.warnOfPruning(ctx, filter.Since); err != nil {
				return err
			}
		}
		if !paged {
			return errors.Join(printAll(ctx, log, filter, show, out), out.Flush())
		}
		if cursor != "" {
			out.Reset(cli.Stdout) // The heading went out with the first run.
		}
		return c.ship(ctx, log, audit.PageRequest{Filter: filter, After: cursor}, func(page audit.Page) error {
			for _, event := range page.Events {
				if err := show(audit.NewRecord(event)); err != nil {
					return err
				}
			}
			return out.Flush()
		})
	})
}

func (c *eventsCommand) filter() (audit.Filter, error) {
	if err := audit.CheckType(c.Type); err != nil {
		return audit.Filter{}, cli.UsageError(err.Error())
	}
	if !c.Until.IsZero() && c.Since.First.After(c.Until.Last) {
		return audit.Filter{}, cli.UsageError("--since is later than --until")
	}
	return audit.Filter{
		Stream: c.Stream, Type: c.Type, Site: c.Site, Person: c.Person, Tool: c.Tool,
		Since: c.Since.First, Until: c.Until.Last, Writes: c.Writes,
	}, nil
}

func printAll(ctx context.Context, log *record, filter audit.Filter, show audit.Printer, out *bufio.Writer) error {
	watched := cli.IsTerminal(os.Stdout)
	for event, err := range log.Search(ctx, filter, filter.Query()) {
		if err != nil {
			return err
		}
		r, selected := filter.Select(event)
		if !selected {
			continue
		}
		if err := show(r); err != nil {
			return err
		}
		if watched {
			log.status.Clear()
			_ = out.Flush() // out keeps its error for the next write
		}
	}
	return nil
}
