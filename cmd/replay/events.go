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
	"sitehub/projections"
)

type eventsCommand struct {
	Stream string      `help:"Only this stream, or category: directory, credentials, site, catalog, nodes, calls, call, job, seals."`
	Type   string      `help:"Only events of this type, such as GrantRevoked."`
	Site   string      `help:"Only events about this site, by label or identifier."`
	Person string      `help:"Only events about or caused by this person."`
	Tool   string      `help:"Only events about this tool."`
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
	return replay.read(ctx, func(log *record) error {
		out := bufio.NewWriter(os.Stdout)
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

type callCommand struct {
	ID   string `arg:"" help:"The call's id, or a job's."`
	JSON bool   `help:"Print its events as JSON Lines."`
}

func (c *callCommand) Run(ctx context.Context, replay *commands) error {
	filter := audit.Filter{Call: projections.Key(c.ID)}
	if !projections.IsCallID(filter.Call) {
		return cli.UsageError(fmt.Sprintf("%q is not a call's id; `replay events` gives them in brackets", c.ID))
	}
	return replay.read(ctx, func(log *record) error {
		var records []audit.Record
		var story projections.Story
		for event, err := range log.Read(ctx, filter.Query()) {
			if r, selected := filter.Select(event); err == nil && selected {
				if records = append(records, r); r.Call == filter.Call {
					err = story.Apply(&event)
				}
			}
			if err != nil {
				return err
			}
		}
		if len(records) == 0 {
			return errors.New("the log has no call with that id; a refusal in a flood is only counted")
		}
		format := "jsonl"
		if !c.JSON {
			format = "table"
			printStory(&story)
		}
		show, err := audit.NewPrinter(format, os.Stdout)
		for _, r := range records {
			err = errors.Join(err, show(r))
		}
		return err
	})
}

func printStory(story *projections.Story) {
	request := story.Request()
	fate, outcome := story.Fate()
	if request.ArgumentsCut {
		request.Arguments += fmt.Sprintf(" … (cut; %d bytes in all)", request.ArgumentsBytes)
	}
	for line := range slices.Chunk([]string{
		"Call", story.Call.ID, "Part of", story.Call.Parent, "Person", story.Call.Person.Name, "Role", request.Role, "Access", string(request.Access),
		"Site", story.Call.Site.Name, "Tag", request.Tag, "Tool", story.Call.Tool, "Class", request.Class, "Definition", request.Definition,
		"Arguments", request.Arguments, "Judged by", fmt.Sprint("directory revision ", request.DirectoryRevision),
		"State", strings.TrimSuffix(fate+", "+string(outcome), ", "),
	}, 2) {
		if line[1] != "" {
			fmt.Printf("%-11s %s\n", line[0], cli.Safe(line[1]))
		}
	}
	fmt.Println()
}
