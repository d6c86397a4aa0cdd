package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit"
	"sitehub/internal/cli"
	"sitehub/projections"
)

type callCommand struct {
	ID   string `arg:"" help:"The call's id, or a job's or a rollout's."`
	JSON bool   `help:"Print its events as JSON Lines."`
}

func (c *callCommand) Run(ctx context.Context, replay *commands) error {
	filter := audit.Filter{Call: projections.Key(c.ID)}
	if !projections.IsCallID(filter.Call) {
		return cli.UsageError(fmt.Sprintf("%q is not a call's id; `replay events` gives them in brackets", c.ID))
	}
	return replay.read(ctx, func(log *record) error {
		records, err := selectAll(ctx, log, filter)
		if err != nil {
			return err
		}
		if len(records) == 0 {
			missing := errors.New("the log has no call with that id; a refusal in a flood is only counted")
			return errors.Join(missing, log.warnOfPruning(ctx, time.Time{}))
		}
		records, err = withApprovals(ctx, log, records)
		if err != nil {
			return err
		}
		format := "jsonl"
		if !c.JSON {
			format = "table"
			rollout, err := rolloutIn(ctx, log, filter.Call, records)
			if err != nil {
				return err
			}
			if err := printHeading(filter.Call, records, rollout); err != nil {
				return err
			}
		}
		show, err := audit.NewPrinter(format, cli.Stdout)
		for _, r := range records {
			err = errors.Join(err, show(r))
		}
		return err
	})
}

func selectAll(ctx context.Context, log *record, filter audit.Filter) (records []audit.Record, _ error) {
	for event, err := range log.Search(ctx, filter, filter.Query()) {
		if err != nil {
			return nil, err
		}
		if r, selected := filter.Select(event); selected {
			records = append(records, r)
		}
	}
	return records, nil
}

// rolloutIn folds the records of a rollout, and the restores that may have cut it short. It returns nil for a call or a job.
func rolloutIn(ctx context.Context, log *record, id string, records []audit.Record) (*projections.Rollout, error) {
	if !slices.ContainsFunc(records, func(r audit.Record) bool { return r.Stream == events.Rollouts }) {
		return nil, nil
	}
	history, err := selectAll(ctx, log, audit.Filter{Stream: events.Directory, Type: "HubRestored"})
	if err != nil {
		return nil, err
	}
	history = append(history, records...)
	slices.SortFunc(history, func(a, b audit.Record) int { return cmp.Compare(a.Position, b.Position) })
	account := audit.RolloutAccount{ID: id}
	for _, r := range history {
		if _, err := account.Take(&r.Event); err != nil {
			return nil, err
		}
	}
	return account.Rollout(), nil
}

// withApprovals adds the rest of each request for approval that the records name, in the log's order.
func withApprovals(ctx context.Context, log audit.Source, records []audit.Record) ([]audit.Record, error) {
	own := make([]*audit.Record, len(records))
	for i := range records {
		own[i] = &records[i]
	}
	more, err := audit.ApprovalsBehind(ctx, log, own)
	for _, r := range more {
		records = append(records, *r)
	}
	slices.SortStableFunc(records, func(a, b audit.Record) int { return cmp.Compare(a.Position, b.Position) })
	return records, err
}

// printHeading says what was asked and how it ended, for a call, a job or a rollout.
func printHeading(id string, records []audit.Record, rollout *projections.Rollout) error {
	if rollout != nil {
		return printRollout(rollout, records)
	}
	var story projections.Story
	var job events.JobStarted
	jobState := events.JobRunning
	for _, r := range records {
		if r.Call != id {
			continue // one of its parts
		}
		if err := story.Apply(&r.Event); err != nil {
			return err
		}
		switch body, _ := r.Decode(); e := body.(type) {
		case events.JobStarted:
			job = e
		case events.JobEnded:
			jobState = e.State
		}
	}
	if job.ID != "" {
		printRequest(job.Call, job.Request, job.Selected().String(), "job "+string(jobState))
	} else if story.Call.ID != "" {
		fate, outcome := story.Fate()
		state := strings.TrimSuffix(fate+", "+string(outcome), ", ")
		if story.Finished != nil && story.Finished.Cancelled {
			state = "cancelled"
		}
		if story.Undelivered != nil {
			state += "; the answer was not delivered"
		}
		printRequest(story.Call, story.Request(), "", state)
	}
	return nil
}

func printRequest(call events.Call, request events.Request, across, state string) {
	if request.ArgumentsCut {
		request.Arguments += fmt.Sprintf(" … (cut; %d bytes in all)", request.ArgumentsBytes)
	}
	judgedBy := ""
	if request.DirectoryRevision > 0 {
		judgedBy = fmt.Sprint("directory revision ", request.DirectoryRevision)
	}
	for line := range slices.Chunk([]string{
		"Call", call.ID, "Part of", call.Parent, "Person", call.Person.Name, "Role", request.Role, "Access", string(request.Access),
		"Site", call.Site.Name, "Tag", request.Tag, "Across", across, "Tool", call.Tool, "Class", request.Class, "Definition", request.Definition,
		"Arguments", request.Arguments, "Judged by", judgedBy, "Ruling", request.Ruling.Describe(),
		"Approval", request.Approval.Describe(), "State", state,
	}, 2) {
		if line[1] != "" {
			cli.Printf("%-11s %s\n", line[0], cli.Safe(line[1]))
		}
	}
	cli.Println()
}
