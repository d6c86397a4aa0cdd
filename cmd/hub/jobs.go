package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/rawjson"
	"sitehub/internal/wire/mcpwire"
	"sitehub/internal/wire/tooldef"
)

type jobCommands struct {
	List   jobsList   `cmd:"" default:"withargs" help:"List the jobs that have not expired." example:"hub jobs"`
	Cancel jobsCancel `cmd:"" help:"Cancel a job." example:"hub jobs cancel 019b5c1e-7a40-7c3e-9d52-0f6b8a2e41c7"`
}

type jobsList struct{ cli.Format }

func (c *jobsList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "jobs", c.Format, "ID\tPERSON\tTOOL\tTAG\tSTATE\tSITES\tSTARTED", func(j admin.JobView) []string {
		return []string{j.ID, j.Person, j.Tool, j.Tag, string(j.State), fmt.Sprintf("%d of %d", j.Finished, j.Total), j.Started.Format(time.RFC3339)}
	})
}

type jobsCancel struct {
	ID string `arg:"" help:"The job's id."`
}

func (c *jobsCancel) Run(ctx context.Context, hub *commands) error {
	job, err := request[admin.JobView](ctx, hub, http.MethodDelete, path("jobs", c.ID), nil)
	if err == nil {
		cli.Printf("job %s is %s, with %d of %d sites finished\n", job.ID, job.State, job.Finished, job.Total)
	}
	return err
}

// jobFlags have hub call run its tool as a job.
type jobFlags struct {
	Job            bool   `help:"Run the tool as a job across the tag in its arguments, wait, and print the answers in groups."`
	GroupBy        string `placeholder:"POINTER" help:"With --job: group answers by the value at this JSON Pointer."`
	Concurrency    int    `placeholder:"N" help:"With --job: sites at a time, 1 to 256 (default 64)."`
	TimeoutSeconds int    `placeholder:"N" help:"With --job: how long each site may take, 1 to 3600 (default: siteAnswerSeconds)."`
}

// A toolCaller calls one tool of the hub and returns its result.
type toolCaller func(tool string, arguments rawjson.Value) (rawjson.Value, error)

// jobStanding is what hub call needs of the answers of start_job and get_job. A refusal has none of it.
type jobStanding struct {
	JobID string          `json:"jobId"`
	State events.JobState `json:"state"`
}

func standingOf(result rawjson.Value) jobStanding {
	tool, _ := rawjson.Decode[mcpwire.ToolResult](result)
	standing, _ := rawjson.Decode[jobStanding](tool.StructuredContent)
	return standing
}

// runJob starts a job and waits for its end. It returns the last result, if
// there is one to print, and an error unless the job is done.
func (f jobFlags) runJob(call toolCaller, tool string, arguments rawjson.Object) (rawjson.Value, error) {
	if arguments.Text(tooldef.Tag) == "" {
		return nil, cli.UsageError(`--job needs a tag among the arguments, such as '{"tag": "All sites"}'`)
	}
	start := rawjson.Object{}.With("tool", rawjson.String(tool)).With("tag", arguments.Get(tooldef.Tag)).With("arguments", arguments.Without(tooldef.Tag).JSON())
	if f.Concurrency != 0 {
		start = start.With("concurrency", rawjson.Encode(f.Concurrency))
	}
	if f.TimeoutSeconds != 0 {
		start = start.With("timeoutSeconds", rawjson.Encode(f.TimeoutSeconds))
	}
	result, err := call("start_job", start.JSON())
	id := standingOf(result).JobID
	if id == "" {
		return result, err
	}
	cli.Note("Started job %s.", id)
	wait := rawjson.Object{}.With("jobId", rawjson.String(id)).With("waitSeconds", rawjson.Encode(60)).With("groupBy", rawjson.String(f.GroupBy))
	for {
		if result, err = call("get_job", wait.JSON()); err != nil {
			return nil, fmt.Errorf("%w; the job goes on, and get_job or cancel_job takes its id", err)
		}
		switch state := standingOf(result).State; state {
		case events.JobRunning:
		case events.JobDone, "":
			return result, nil
		default:
			return result, errors.New("the job is " + string(state))
		}
	}
}
