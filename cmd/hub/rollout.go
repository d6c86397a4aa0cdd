package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/cli"
	"sitehub/internal/hub/admin"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/rollouts"
	"sitehub/internal/rawjson"
)

type rolloutCommands struct {
	Start  rolloutStart  `cmd:"" help:"Show a plan, ask for a yes, and follow it. Exits 1 unless every site is done." example:"hub rollout start set_zone_state '{\"zone\": \"lobby\", \"state\": \"armed\"}' --tag Shops"`
	List   rolloutList   `cmd:"" help:"List everyone's recent rollouts." example:"hub rollout list"`
	Show   rolloutShow   `cmd:"" help:"Show a rollout's stages and sites. Exits 1 unless every site is done." example:"hub rollout show ID --wait"`
	Pause  rolloutPause  `cmd:"" help:"Start no more calls until the rollout's person resumes it. Takes an admin token." example:"hub rollout pause ID"`
	Resume rolloutResume `cmd:"" help:"Go on after a pause or a halt, and follow it." example:"hub rollout resume ID --max-failures 5"`
	Cancel rolloutCancel `cmd:"" help:"Call no more sites, for good. Nothing is undone." example:"hub rollout cancel ID"`
}

type rolloutID struct {
	ID string `arg:"" help:"The rollout's id."`
}

// isPerson reports whether the token is one for /mcp. It reaches that person's own rollouts, with what the sites answered.
func (t *target) isPerson() bool {
	return strings.HasPrefix(strings.TrimSpace(t.Token), manage.TokenPrefix)
}

type rolloutList struct{ cli.Format }

func (c *rolloutList) Run(ctx context.Context, hub *commands) error {
	return list(ctx, hub, "rollouts", c.Format, "ID\tPERSON\tTOOL\tSTATE\tSITES\tFAILURES\tSTARTED", func(r admin.RolloutView) []string {
		sites := fmt.Sprintf("%d of %d", r.Finished, r.Total)
		return []string{r.ID, r.Person, r.Tool, string(r.State), sites, strconv.Itoa(r.Failures), r.Started.Format(time.RFC3339)}
	})
}

type rolloutShow struct {
	rolloutID
	Wait bool `help:"First wait until it has ended, or is paused or halted."`
	cli.Format
}

func (c *rolloutShow) Run(ctx context.Context, hub *commands) error {
	read := readAsOperator
	if hub.isPerson() {
		read = readAsPerson
	}
	standing, err := read(ctx, hub, c.ID, c.Wait)
	if err != nil {
		return err
	}
	return standing.report(c.Format)
}

func readAsPerson(ctx context.Context, hub *commands, id string, wait bool) (rolloutStanding, error) {
	session, err := hub.session(ctx)
	if err != nil {
		return rolloutStanding{}, err
	}
	defer session.Close()
	return getRollout(callerOn(ctx, session, nil), id, wait)
}

func readAsOperator(ctx context.Context, hub *commands, id string, wait bool) (rolloutStanding, error) {
	var status cli.Status
	defer status.Clear()
	for {
		detail, err := get[admin.RolloutDetail](ctx, hub, "rollouts", id)
		if err != nil {
			return rolloutStanding{}, err
		}
		standing := standingInDetail(detail)
		if !wait || standing.isSettled() {
			return standing, nil
		}
		status.Show("%s", progressBar(float64(detail.Finished), float64(detail.Total)))
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return rolloutStanding{}, ctx.Err()
		}
	}
}

type rolloutPause struct{ rolloutID }

func (c *rolloutPause) Run(ctx context.Context, hub *commands) error {
	if hub.isPerson() && hub.Data == "" {
		return cli.UsageError("pausing takes an operator's admin token; a rollout's own person pauses it on its page in the console")
	}
	paused, err := request[admin.RolloutView](ctx, hub, http.MethodPost, path("rollouts", c.ID, "pause"), nil)
	if err == nil {
		printState(paused.ID, paused.State, paused.Finished, paused.Total)
	}
	return err
}

type rolloutCancel struct{ rolloutID }

func (c *rolloutCancel) Run(ctx context.Context, hub *commands) error {
	if !hub.isPerson() {
		ended, err := request[admin.RolloutView](ctx, hub, http.MethodDelete, path("rollouts", c.ID), nil)
		if err == nil {
			printState(ended.ID, ended.State, ended.Finished, ended.Total)
		}
		return err
	}
	session, err := hub.session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	call := callerOn(ctx, session, nil)
	if _, err := getRollout(call, c.ID, false); err != nil { // cancel_job would take a job's id too
		return err
	}
	ended, _, err := answerOf[rolloutStanding](call, "cancel_job", rawjson.Object{{Name: "jobId", Value: rawjson.String(c.ID)}}.JSON())
	if err == nil {
		printState(ended.JobID, ended.State, ended.Finished, ended.Total)
	}
	return err
}

func printState(id string, state events.JobState, finished, total int) {
	cli.Printf("rollout %s is %s, with %d of %d sites accounted for\n", id, state, finished, total)
}

type rolloutResume struct {
	rolloutID
	MaxFailures string `placeholder:"N|N%" help:"The new limit, which counts the failures so far. By default the next failure halts it."`
	consentFlags
}

func (c *rolloutResume) Run(ctx context.Context, hub *commands) error {
	return c.launch(ctx, hub, "resume_rollout", rawjson.Encode(struct {
		JobID       string          `json:"jobId"`
		MaxFailures rollouts.Amount `json:"maxFailures,omitzero"`
	}{c.ID, rollouts.AmountOf(c.MaxFailures)}))
}
