package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
)

type jobCommands struct {
	List   jobsList   `cmd:"" default:"withargs" help:"List the jobs that have not expired." example:"hub jobs"`
	Cancel jobsCancel `cmd:"" help:"Cancel a job." example:"hub jobs cancel 019b5c1e-7a40-7c3e-9d52-0f6b8a2e41c7"`
}

type jobsList struct{ cli.Format }

func (c *jobsList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "jobs", c.Format, "ID\tPERSON\tTOOL\tACROSS\tSTATE\tSITES\tSTARTED", func(j admin.JobView) []string {
		across := fmt.Sprintf("%.60s", cmp.Or(j.Selection.String(), j.Tag))
		return []string{j.ID, j.Person, j.Tool, across, string(j.State), fmt.Sprintf("%d of %d", j.Finished, j.Total), j.Started.Format(time.RFC3339)}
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
