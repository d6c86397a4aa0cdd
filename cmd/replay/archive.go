package main

import (
	"context"
	"time"

	"sitehub/events"
	"sitehub/internal/archive"
	"sitehub/internal/audit"
	"sitehub/internal/cli"
)

// read opens the log for use, with whatever the archives hold of it.
func (c *commands) read(ctx context.Context, use func(*record) error) error {
	var archives []*archive.Archive
	for _, where := range c.Archive {
		opened, err := archive.Open(where)
		if err != nil {
			return cli.UsageError(err.Error())
		}
		archives = append(archives, opened)
	}
	return c.readUnarchived(ctx, func(log *record) error {
		if len(archives) > 0 {
			log.Source = archive.Whole(log.Source, archives...)
			log.hasArchive = true
		}
		return use(log)
	})
}

// readHeld is read for a command that would be misled if events were pruned while it reads.
func (c *commands) readHeld(ctx context.Context, use func(*record) error) error {
	return c.read(ctx, func(log *record) error {
		release, err := events.Hold(ctx, log.store)
		if err != nil {
			return err
		}
		defer release()
		return use(log)
	})
}

// warnOfPruning says so if events from some time on may be missing from an answer.
func (r *record) warnOfPruning(ctx context.Context, since time.Time) error {
	pruned, discarded, err := audit.PrunedBefore(ctx, r.Source)
	const missing = "Warning: calls, jobs, rollouts and sites' reports from before %s have been %s."
	switch {
	case !r.hasArchive && since.Before(pruned) && pruned.After(discarded):
		cli.Note(missing+" Give --archive to include them.", pruned.Format(time.RFC3339), "pruned")
	case since.Before(discarded):
		cli.Note(missing, discarded.Format(time.RFC3339), "discarded")
	}
	return err
}

// shipArchived prints what follows a cursor in the whole history, and returns the cursor at its end.
func (c *eventsCommand) shipArchived(ctx context.Context, log *record, from audit.PageRequest, show func(audit.Page) error) (audit.Cursor, error) {
	page := audit.Page{Next: from.After}
	flush := func() error {
		if err := show(page); err != nil {
			return err
		}
		page.Events = nil
		return c.CursorFile.save(page.Next)
	}
	reached := from.After == ""
	for event, err := range log.Read(ctx, events.Query{}) {
		if err != nil {
			return "", err
		}
		if !reached {
			reached = from.After.IsAt(&event)
			continue
		}
		page.Next = audit.CursorAt(&event)
		if record, selected := from.Select(event); selected {
			page.Events = append(page.Events, record.Event)
		}
		if len(page.Events) == audit.MaxPageEvents {
			if err := flush(); err != nil {
				return "", err
			}
		}
	}
	return page.Next, flush()
}

func printPruned(v audit.Verdict) {
	if v.Pruned.Declarations == 0 {
		return
	}
	cli.Printf("  Prunings     %d declared, of events from before %s\n", v.Pruned.Declarations, v.Pruned.Before.Format(time.RFC3339))
	if v.Pruned.Gaps == 0 {
		cli.Println("               no event is missing")
		return
	}
	cli.Printf("               %d events in %d gaps were not read: %d archived, %d discarded\n",
		v.Omitted, v.Pruned.Gaps, v.Omitted-v.Pruned.Discarded, v.Pruned.Discarded)
	if v.Pruned.GapsEndBy.After(v.Pruned.Before) {
		cli.Printf("               the events that remain show only that the gaps end by %s\n", v.Pruned.GapsEndBy.Format(time.RFC3339))
	}
	if v.Uncompared > 0 {
		cli.Printf("               checkpoints that end in a gap, and so could not be compared: %d\n", v.Uncompared)
	}
	if v.Omitted > v.Pruned.Discarded {
		cli.Println("               give --archive to check the archived events too")
	}
}
